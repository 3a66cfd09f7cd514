# Packages Debian's llama.cpp for one GPU, so that it runs on a machine with no ROCm.
#
#   apt-get install llama.cpp libggml0-backend-hip && rockpack build
#   pip install --no-index --find-links dist llama-cpp-rocm && llama-cli --list-devices
#
# Or as archives, one for the programs and one for each GPU:
#
#   rockpack build --format archive --split-gpus --gpu gfx90a,gfx1100
#   mkdir llama && tar -xf dist/llama-cpp-rocm-1.0-*.tar.zst -C llama
#   tar -xf dist/llama-cpp-rocm-device-gfx1100-*.tar.zst -C llama && llama/bin/llama-cli --list-devices
schema: 1
version: "1.0"
gpus: [gfx1100]
formats: [wheel, conda]
packages:
  - name: llama-cpp-rocm
    summary: llama.cpp with its HIP backend
    license: MIT
    files:
      /usr/bin/llama-*: bin
      # ggml looks for its backends in a folder that is compiled into it, and beside the program.
      /usr/lib/x86_64-linux-gnu/ggml/backends0/libggml-cpu-*.so: bin
      /usr/lib/x86_64-linux-gnu/ggml/backends0/libggml-hip.so: lib/ggml/
    # It also loads the one backend that this variable names.
    environment:
      GGML_BACKEND_PATH: lib/ggml/libggml-hip.so
