schema: 1
version: "1.0"
packages:
  - name: scale
    files: {build/install/: .}
verify:
  tests:
    - name: cmake consumer
      run: sh consumer/run.sh
      timeout: 5m
