schema: 1
verify:
  tests:
    - name: benchmark
      run: python -m mypkg.benchmark
      needs: gpu
      timeout: 30m
      metrics:
        - {name: gemm_tflops, tolerance: 5%}
        - {name: latency_ms, higher_is_better: false, tolerance: 10%}
