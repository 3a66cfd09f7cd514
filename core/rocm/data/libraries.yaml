# What ROCm's libraries need that their ELF headers do not show. A config's `rules:` has the same keys.

libraries:
  # The runtime.
  - match: libamdhip64.so*
    opens: [libamd_comgr.so*]
    # Its run-time compiler asks for the runtime again, without a version.
    may_open: [libhiprtc-builtins.so.*, libamdhip64.so]
  - match: libhiprtc.so*
    opens: [libamd_comgr.so*]
    may_open: [libhiprtc-builtins.so.*, libamdhip64.so]
    # Device bitcode, in the layouts of /opt/rocm, Debian, TheRock and conda.
    data: [../amdgcn/bitcode, amdgcn/bitcode, llvm/amdgcn/bitcode, clang/*/lib/amdgcn]
  - match: libhiprtc-builtins.so*
  - match: libamd_comgr.so*
  - match: libhsa-runtime64.so*
    may_open: [libhsa-amd-aqlprofile64.so]
  - match: libhsa-amd-aqlprofile64.so*
  - match: libhsakmt.so*
  - match: librocm[-_]*.so*
  - match: libamd_smi.so*
  - match: librocprofiler*.so*
  - match: libroctracer64.so*
  - match: libroctx64.so*

  # Math and communication.
  - match: librocblas.so*
    # Debian puts a version between the two folders.
    data: [rocblas/library, rocblas/*/library]
  - match: libhipblaslt.so*
    data: [hipblaslt/library]
    lacks_gpus: [gfx900, gfx906, gfx90c, "gfx10??"]
  - match: libhipsparselt.so*
    data: [hipsparselt/library]
    only_gpus: [gfx942, gfx950, gfx1250]
  - match: libMIOpen.so*
    may_open: [libMIOpenCKGroupedConv_*.so]
    # The second is for a library in a multiarch folder.
    data: [../share/miopen/db, ../../share/miopen/db]
  - match: libMIOpenCKGroupedConv_*.so
  - match: librccl.so*
    opens: [libhsa-runtime64.so]
    may_open: [libmsccl-scheduler.so]
    data: [../share/rccl/msccl-algorithms, ../../share/rccl/msccl-algorithms]
    lacks_gpus: [gfx1103, gfx1150, gfx1152, gfx1153]
  - match: librocfft.so*
    data:
      - rocfft_kernel_cache.db
      - rocfft/rocfft_kernel_cache.db
      - rocfft_rtc_helper
      - rocfft/*/rocfft_kernel_cache.db
      - rocfft/*/rocfft_rtc_helper
  - match: librocfft-device-*.so*
  - match: libaotriton*.so*
    data: [aotriton.images]
  - match: libhipsolver.so*
    may_open: [librocsparse.so.*]
  - match: librocshmem.so*
    may_open: [libnuma.so]
  - match: libhipblas.so*
  - match: libhipfft*.so*
  - match: libhiprand.so*
  - match: libhipsparse.so*
  - match: libhiptensor.so*
  - match: libmigraphx*.so*
  - match: librocalution*.so*
  - match: librocrand.so*
  - match: librocroller.so*
  - match: librocsolver.so*
  - match: librocsparse.so*

components:
  - name: hip-runtime
    libraries:
      - libamdhip64.so*
      - libhiprtc.so*
      - libhiprtc-builtins.so*
      - libamd_comgr.so*
      - libhsa-runtime64.so*
      - libhsa-amd-aqlprofile64.so*
      - libhsakmt.so*
      - librocm-core.so*
      - librocm_kpack.so*
      - librocprofiler-register.so*
    files:
      # Device bitcode, which whatever compiles kernels at run time needs: /opt/rocm, Debian, TheRock, conda.
      - amdgcn/bitcode
      - "{lib}/amdgcn/bitcode"
      - lib/llvm/amdgcn/bitcode
      - lib/clang/*/lib/amdgcn
      - lib/llvm/lib/clang/*/lib/amdgcn
    devel:
      - include/hip
      - include/hsa
      - include/hsakmt
      - include/amd_comgr*
      - "{lib}/cmake/hip"
      - "{lib}/cmake/hip-lang"
      - "{lib}/cmake/hiprtc"
      - "{lib}/cmake/amd_comgr"
      - "{lib}/cmake/hsa-runtime64"
      - "{lib}/cmake/hsakmt"
      - "{lib}/libhsakmt.a"
      - lib/cmake/AMDDeviceLibs
      - lib/llvm/lib/cmake/AMDDeviceLibs
      - share/hip
      # hip-config.cmake insists on these.
      - bin/hipcc
      - bin/hipcc.*
      - bin/hipconfig
      - bin/hipconfig.*
      - bin/hipvars.pm
  - name: aotriton
    libraries: [libaotriton*.so*]
    devel: [include/aotriton]
  - name: hipblas
    libraries: [libhipblas.so*]
    devel: [include/hipblas, include/hipblas-common, "{lib}/cmake/hipblas", "{lib}/cmake/hipblas-common"]
  - name: hipblaslt
    libraries: [libhipblaslt.so*]
    devel: [include/hipblaslt, "{lib}/cmake/hipblaslt"]
  - name: hipfft
    libraries: [libhipfft*.so*]
    devel: [include/hipfft, "{lib}/cmake/hipfft"]
  - name: hiprand
    libraries: [libhiprand.so*]
    devel: [include/hiprand, "{lib}/cmake/hiprand"]
  - name: hipsolver
    libraries: [libhipsolver.so*]
    devel: [include/hipsolver, "{lib}/cmake/hipsolver"]
  - name: hipsparse
    libraries: [libhipsparse.so*]
    devel: [include/hipsparse, "{lib}/cmake/hipsparse"]
  - name: hipsparselt
    libraries: [libhipsparselt.so*]
    devel: [include/hipsparselt, "{lib}/cmake/hipsparselt"]
  - name: miopen
    libraries: [libMIOpen.so*, libMIOpenCKGroupedConv_*.so]
    devel: [include/miopen, "{lib}/cmake/miopen"]
  - name: rccl
    libraries: [librccl.so*]
    devel: [include/rccl, "{lib}/cmake/rccl"]
  - name: rocblas
    libraries: [librocblas.so*]
    devel: [include/rocblas, "{lib}/cmake/rocblas"]
  - name: rocfft
    libraries: [librocfft.so*, librocfft-device-*.so*]
    devel: [include/rocfft, "{lib}/cmake/rocfft"]
  - name: rocrand
    libraries: [librocrand.so*]
    devel: [include/rocrand, "{lib}/cmake/rocrand"]
  - name: rocsolver
    libraries: [librocsolver.so*]
    devel: [include/rocsolver, "{lib}/cmake/rocsolver"]
  - name: rocsparse
    libraries: [librocsparse.so*]
    devel: [include/rocsparse, "{lib}/cmake/rocsparse"]
  - name: roctracer
    libraries: [libroctracer64.so*, libroctx64.so*]
    devel: [include/roctracer]

# These have to match the host's kernel, hardware or interpreter.
host_libraries:
  - libcuda.so*
  - libnvidia-*.so*
  - libibverbs.so*
  - libpython3*.so*
