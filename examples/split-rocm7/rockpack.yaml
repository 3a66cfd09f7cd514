# Cuts a ROCm 7 tree into packages. Debian's is under /usr; for another tree, pass --rocm.
#
#   rockpack build
#   pip install --no-index --find-links dist my-rocm-devel my-rocm-tools
schema: 1
version: 7.2.4
rocm: /usr
gpus: [gfx1100]
formats: [wheel, conda]
packages:
  - name: my-rocm-runtime
    summary: The HIP runtime
    components: [hip-runtime]
  - name: my-rocm-libraries
    summary: ROCm's math libraries
    components: [hipblas, hipblaslt, miopen, rocblas, rocfft, rocrand, rocsolver, rocsparse]
  - name: my-rocm-tools
    summary: Programs that show ROCm's GPUs
    components: [amd-smi, rocm-smi, rocminfo]
  - name: my-rocm-devel
    summary: Headers and CMake files for ROCm
    components:
      - hip-runtime-devel
      - hipblas-devel
      - hipblaslt-devel
      - miopen-devel
      - rocblas-devel
      - rocfft-devel
      - rocrand-devel
      - rocsolver-devel
      - rocsparse-devel
      - hipcub
      - rocprim
      - rocthrust
      - rocwmma
