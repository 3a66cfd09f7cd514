# What ROCm's libraries need that their ELF headers do not show: libraries that they open by name, data files,
# variables and headers. LibraryRule in core/model/rules.h explains the keys, and a config's `rules:` has the
# same ones. A rule with nothing but `match` only marks a library as part of ROCm.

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
    data: [../amdgcn/bitcode, amdgcn/bitcode, llvm/amdgcn/bitcode, clang/*/lib/amdgcn,
           ../llvm-*/lib/clang/*/amdgcn/bitcode]
    headers: [hip]
  - match: libhiprtc-builtins.so*
  - match: libamd_comgr.so*
  # TheRock 7.9 to 7.12 link to this loader, which opens comgr in a linker namespace of its own.
  - match: libamd_comgr_loader.so*
    opens: [libamd_comgr.so*]
    may_open: [libamd_comgr.so]
  - match: libhsa-runtime64.so*
    # Under WSL, librocdxg takes the place of the kernel driver.
    may_open: [libhsa-amd-aqlprofile64.so, libhsa-amd-aqlprofile64.so.*, librocdxg.so, libhsa_hotswap_rocjitsu.so]
  # These translate code for the first revision of gfx1250. On that revision the runtime does not start
  # without them.
  - match: libhsa_hotswap_rocjitsu.so*
  - match: librocjitsu_*.so*
    data: [../share/rocjitsu/translations]
  - match: librocdxg.so*
  - match: libhsa-amd-aqlprofile64.so*
  - match: libhsakmt.so*
  - match: librocm[-_]*.so*
  - match: libamd_smi.so*
    may_open: [libdrm_amdgpu.so.*, libdrm_amdgpu.so]
  - match: libdrm_amdgpu.so*
    rocm: false
    # The GPUs' product names.
    data: [../share/libdrm/amdgpu.ids, ../../share/libdrm/amdgpu.ids]
    environment:
      AMDGPU_ASIC_ID_TABLE_PATHS: [../share/libdrm, ../../share/libdrm]
  - match: librocprofiler*.so*
  - match: libroctracer64.so*
  - match: libroctx64.so*

  # Math and communication.
  - match: librocblas.so*
    # Debian puts a version between the two folders.
    data: [rocblas/library, rocblas/*/library]
    required_data: [rocblas/*library]
  - match: libhipblaslt.so*
    data: [hipblaslt/library, hipblaslt/*/library]
    required_data: [hipblaslt/*library]
    lacks_gpus: [gfx900, gfx906, gfx90c, "gfx10??"]
  - match: libhipsparselt.so*
    data: [hipsparselt/library, hipsparselt/*/library]
    required_data: [hipsparselt/*library]
    only_gpus: [gfx942, gfx950, gfx1250]
  - match: libMIOpen.so*
    may_open: [libMIOpenCKGroupedConv_*.so]
    # The second is for a library in a multiarch folder.
    data: [../share/miopen/db, ../../share/miopen/db]
    environment:
      MIOPEN_SYSTEM_DB_PATH: [../share/miopen/db, ../../share/miopen/db]
    headers: [rocrand]
    # Composable Kernel picks the targets for each source file.
    partial: true
  - match: libMIOpenCKGroupedConv*.so*
    lacks_gpus: [gfx900, gfx906, gfx90c, "gfx10??"]
    partial: true
  - match: librccl.so*
    opens: [libhsa-runtime64.so]
    may_open: [libmsccl-scheduler.so, libamd_smi.so]
    data: [../share/rccl/msccl-algorithms, ../../share/rccl/msccl-algorithms, ../share/rocjitsu/translations]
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
    only_gpus: [gfx90a, gfx942, gfx950, "gfx110?", "gfx115?", "gfx120?", gfx1250]
  # Only releases with a version in their name need the folder. The first releases hold their kernels in the
  # library itself.
  - match: libaotriton*.so.*
    required_data: [aotriton.images]
  - match: libhipsolver.so*
    may_open: [librocsparse.so.*]
  - match: librocshmem.so*
    may_open: [libnuma.so]
  - match: libhipblas.so*
  - match: libhipfft*.so*
  - match: libhiprand.so*
  - match: libhipsparse.so*
  - match: libhiptensor.so*
    partial: true
  - match: libmigraphx*.so*
  - match: librocalution*.so*
  - match: librocrand.so*
  - match: librocroller.so*
  - match: librocsolver.so*
  - match: librocsparse.so*
  - match: liborigami.so*
  - match: libhipdnn*.so*
  - match: libhipfile.so*
  - match: librocdecode*.so*
  - match: librocjpeg.so*
  - match: librpp.so*

  # UCX looks for its modules beside itself, and then where it was installed. The modules of the system's own
  # UCX would bring a second copy into the process, and the two copies deadlock as they start.
  - match: libucs.so*
    rocm: false
    environment:
      UCX_MODULE_DIR: {value: /dev/null}

  # PyTorch, which has Composable Kernel in it too.
  - match: libtorch_hip.so*
    rocm: false
    may_open: [libamd_smi.so]
    partial: true

# The parts of a ROCm tree that a config can name under `components:`. ComponentRule in core/model/rules.h
# explains the keys.
components:
  - name: hip-runtime
    libraries:
      - libamdhip64.so*
      - libhiprtc.so*
      - libhiprtc-builtins.so*
      - libamd_comgr.so*
      - libamd_comgr_loader.so*
      - libhsa-runtime64.so*
      - libhsa_hotswap_rocjitsu.so*
      - librocjitsu_*.so*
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
      - lib/llvm-*/lib/clang/*/amdgcn/bitcode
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
      - "{lib}/libamd_comgr_stub.a"
      - lib/cmake/AMDDeviceLibs
      - lib/llvm/lib/cmake/AMDDeviceLibs
      - share/hip
      - include/rocm-core
      - "{lib}/cmake/rocm-core"
      - bin/hipcc
      - bin/hipcc.*
      - bin/hipconfig
      - bin/hipconfig.*
      - bin/hipvars.pm
  - name: amd-smi
    libraries: [libamd_smi.so*]
    files: [bin/amd-smi, libexec/amdsmi_cli, share/amd_smi/amdsmi]
    devel: [include/amd_smi, "{lib}/cmake/amd_smi", "{lib}/libamd_smi*.a", "{lib}/libamdsmi*.a"]
  - name: aotriton
    libraries: [libaotriton*.so*]
    devel: [include/aotriton]
  - name: hipblas
    libraries: [libhipblas.so*]
    devel: [include/hipblas, include/hipblas-common, "{lib}/cmake/hipblas", "{lib}/cmake/hipblas-common"]
  - name: hipblas-common
    devel: [include/hipblas-common, "{lib}/cmake/hipblas-common"]
  - name: hipblaslt
    libraries: [libhipblaslt.so*]
    devel: [include/hipblaslt, include/hipblaslt-*.h, "{lib}/cmake/hipblaslt"]
  - name: hipcub
    devel: [include/hipcub, "{lib}/cmake/hipcub", share/cmake/hipcub]
  - name: hipdnn
    libraries: [libhipdnn*.so*]
    files: ["{lib}/hipdnn_plugins"]
    devel: [include/hipdnn*, "{lib}/cmake/hipdnn*"]
  - name: hipfile
    libraries: [libhipfile.so*]
    devel: [include/hipfile*, "{lib}/cmake/hipfile"]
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
  - name: hiptensor
    libraries: [libhiptensor.so*]
    devel: [include/hiptensor, "{lib}/cmake/hiptensor"]
  - name: miopen
    libraries: [libMIOpen.so*, libMIOpenCKGroupedConv_*.so]
    devel: [include/miopen, "{lib}/cmake/miopen"]
  - name: origami
    devel: [include/origami, "{lib}/cmake/origami", "{lib}/liborigami.*"]
  - name: rccl
    libraries: [librccl.so*]
    devel: [include/rccl, "{lib}/cmake/rccl"]
  - name: rocblas
    libraries: [librocblas.so*]
    devel: [include/rocblas, "{lib}/cmake/rocblas"]
  - name: rocdecode
    libraries: [librocdecode*.so*]
    devel: [include/rocdecode, "{lib}/cmake/rocdecode"]
  - name: rocfft
    libraries: [librocfft.so*, librocfft-device-*.so*]
    devel: [include/rocfft, "{lib}/cmake/rocfft"]
  - name: rocjpeg
    libraries: [librocjpeg.so*]
    devel: [include/rocjpeg, "{lib}/cmake/rocjpeg"]
  - name: rocm-smi
    libraries: [librocm_smi64.so*, liboam.so*]
    files: [bin/rocm-smi, libexec/rocm_smi]
    devel: [include/rocm_smi, include/oam, "{lib}/cmake/rocm_smi"]
  - name: rocminfo
    files: [bin/rocminfo, bin/rocm_agent_enumerator]
  - name: rocprim
    devel: [include/rocprim, "{lib}/cmake/rocprim", share/cmake/rocprim]
  - name: rocrand
    libraries: [librocrand.so*]
    devel: [include/rocrand, "{lib}/cmake/rocrand"]
  - name: rocsolver
    libraries: [librocsolver.so*]
    devel: [include/rocsolver, "{lib}/cmake/rocsolver"]
  - name: rocsparse
    libraries: [librocsparse.so*]
    devel: [include/rocsparse, "{lib}/cmake/rocsparse"]
  - name: rocthrust
    devel: [include/thrust, "{lib}/cmake/rocthrust", share/cmake/rocthrust]
  - name: roctracer
    libraries: [libroctracer64.so*, libroctx64.so*]
    devel: [include/roctracer]
  - name: rocwmma
    devel: [include/rocwmma, "{lib}/cmake/rocwmma", lib/cmake/rocwmma]
  - name: rpp
    libraries: [librpp.so*]
    devel: [include/rpp, "{lib}/cmake/rpp"]

# Libraries that are left to the system, because they have to match its kernel, hardware or interpreter.
host_libraries:
  - libcuda.so*
  - libnvidia-*.so*
  - libdxcore.so*
  - libibverbs.so*
  - libpython3*.so*
