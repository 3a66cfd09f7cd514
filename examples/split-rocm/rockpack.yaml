# Cuts a ROCm tree into runtime, libraries and devel packages, and packages an extension that depends on
# them. Debian's ROCm is under /usr; for another tree, pass --rocm.
#
#   ../hello_hip/build.sh wheels && rockpack build
#   pip install --no-index --find-links dist hello-hip
#   micromamba install -c ./dist/conda -c conda-forge hello-hip
schema: 1
version: 5.2.3
rocm: /usr
gpus: [gfx90a]
formats: [wheel, conda]
packages:
  - name: my-rocm-runtime
    summary: The HIP runtime
    components: [hip-runtime]
  - name: my-rocm-libraries
    summary: ROCm's math libraries
    components: [rocrand]
  - name: my-rocm-devel
    summary: Headers and CMake files for ROCm
    components: [hip-runtime-devel, rocrand-devel]
  - wheel: wheels/hello_hip-*.whl
    runtime: depend
