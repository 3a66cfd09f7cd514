# How ROCm is put together, across its releases. core/rocm/layout.h has the matching types. A config can add
# to gpus.yaml and libraries.yaml, but not to this file.

hip:
  library: libamdhip64.so
  component: hip-runtime
  # The major versions to look for on a machine, the newest first.
  majors: [9, 8, 7, 6, 5]
  # A symbol version such as hip_6.0 names the release that brought it.
  symbol_version: hip_
  version_header: hip_version.h
  # Only a HIP that needs this library finds the code in kpack archives.
  kpack_reader: librocm_kpack.so
  # Before this release, HIP opens only the most specific kpack archive for a GPU, even if that lacks the
  # code.
  kpack_falls_back_since: 7.15
  # hip-config.cmake insists that these exist, but they do not run without clang.
  compiler_programs: [bin/hipcc, bin/hipconfig]

# The library that compiles kernels at run time. Before HIP 7, the HIP runtime exports the function too.
compiler:
  library: libhiprtc.so
  function: hiprtcCompileProgram
  variable: HIPRTC_COMPILE_OPTIONS_APPEND
  # Where clang's resource folder lies, relative to the library's folder, in the layouts of /opt/rocm and
  # TheRock, conda, and Debian.
  resource_folders: [llvm/lib/clang/*, ../llvm/lib/clang/*, clang/*, ../llvm-*/lib/clang/*]
  # The headers in that folder that device code can include and that no C library provides. The rest are for
  # CPUs and other languages.
  own_headers: ["std*.h", "__std*.h", float.h, "__float*.h", limits.h, inttypes.h, iso646.h, gpuintrin.h, amdgpuintrin.h]

# PyTorch's packages and libraries. Of their symbols, only `stable_symbols` are kept from one release to the
# next.
torch:
  packages: [torch, pytorch, libtorch]
  libraries: [libtorch.so*, libtorch_cpu.so*, libtorch_cuda*, libtorch_hip.so*, libtorch_python.so*, libtorch_global_deps.so*,
              libtorch_rocshmem.so*, "libc10*.so*", "libcaffe2*.so*", libshm.so*, "libaotriton*.so*"]
  stable_symbols: [aoti_torch_*, torch_*]

# Environment variables that hold a list, so that a package adds its path instead of replacing the value.
# `prefix` goes before each path. Only newer releases of the library in `read_by` know the variable.
variables:
  - {name: HIPRTC_COMPILE_OPTIONS_APPEND, read_by: "lib*hip*.so*", separator: space, prefix: -isystem}
  - {name: AMDGPU_ASIC_ID_TABLE_PATHS, read_by: libdrm_amdgpu.so*, separator: ":"}

# The libraries that load their kernels from a folder of Tensile files, and how those files are named.
tensile:
  libraries: [librocblas.so*, libhipblaslt.so*, libhipsparselt.so*]
  # The names of the indexes and of their parts begin with this.
  stem: TensileLibrary
  # Each GPU needs an index: either its own, or one with no GPU in its name.
  indexes: [TensileLibrary.dat, TensileLibrary.yaml, TensileLibrary_gfx*.dat, TensileLibrary_gfx*.yaml,
            TensileLibrary_lazy_gfx*.dat]
  # The suffix of the environment variables by which a package can name another kernel folder.
  variable: _TENSILE_LIBPATH
  lazy_index: TensileLibrary_lazy_*.dat
  operations_index: hipblasltExtOpLibrary.dat
  # Files that no index names. If a library contains the text on the left, it opens the file on the right.
  always_opened:
    Kernels.so-000-: Kernels.so-000-{gpu}*.hsaco
    TensileLiteLibrary_lazy_: TensileLiteLibrary_lazy_*Mapping*
    hipblasltExtOpLibrary.dat: hipblasltExtOpLibrary*.dat
    hipblasltTransform: hipblasltTransform*.hsaco

# The calls that the probe makes into ROCm's libraries, the slowest first. RocmLayout::Call explains the keys.
calls:
  # Debian's MIOpen lacks some assembly sources, whether or not it has been packaged. The remedy avoids them.
  - {name: miopen, library: libMIOpen.so, remedy: {MIOPEN_DEBUG_GCN_ASM_KERNELS: "0"}}
  - {name: hipblaslt, library: libhipblaslt.so, not_with: libamdhip64.so.5}
  - {name: rocblas, library: librocblas.so}
  - {name: rocsolver, library: librocsolver.so}
  - {name: rocfft, library: librocfft.so}
  - {name: hiprtc-headers, library: libhiprtc.so, needs_headers: true}
  - {name: hiprtc, library: libhiprtc.so}
  - {name: rocsparse, library: librocsparse.so}
  - {name: rocrand, library: librocrand.so}
  # The call uses a single rank, which needs no network. With old firmware or an old HIP, RCCL does not start
  # unless scratch memory is kept.
  - {name: rccl, library: librccl.so, needs_driver: true, remedy: {HSA_NO_SCRATCH_RECLAIM: "1"},
     environment: {NCCL_SOCKET_IFNAME: lo, NCCL_IB_DISABLE: "1", NCCL_NET_PLUGIN: none}}
  - {name: rocm-smi, library: librocm_smi64.so, needs_driver: true, lists_gpus: true}
  - {name: amd-smi, library: libamd_smi.so, needs_driver: true, lists_gpus: true}
  - {name: rocminfo, library: rocminfo, lists_gpus: true}

# A package counts as using a GPU if it holds, links to or opens one of ROCm's libraries.
gpu_libraries:
  # These ROCm libraries do not count, since they only compile, trace or monitor.
  except: [libamd_comgr*, libamd_smi.so*, libhiprtc-builtins.so*, "librocm[-_]*", librocprofiler*, libroctracer64.so*,
           libroctx64.so*, liborigami.so*]
  # These count although they are not part of ROCm.
  others: [libc10_hip.so*, libtorch_hip.so*]

# In a library whose rule has `partial`, a bundle that holds one of these kernels may lack a GPU. They are the
# kernels of Composable Kernel, and the helper kernels in those PyTorch sources that are built only for
# Composable Kernel's targets: the grouped products of MSLK (once a part of FBGEMM), and flash attention.
partial_kernels: [_ZN2ck*, _ZN7ck_tile*, _ZN4mslk*, _ZN10fbgemm_gpu*, _ZN5aiter*, _ZN5flash20ParsePhiloxCudaState*]

# HIP's headers give the device pass for each GPU only the 8-bit float types that the GPU has, but give the
# host pass all of them. So ROCm's own libraries, such as RCCL and hipSPARSELt, register kernels that only
# some GPUs have.
rocm_optional_kernels: ["*__hip_fp8_e*"]

# Every HIP knows these. The dispatch level tries them first for a package that names no GPU.
common_gpus: [gfx90a, gfx1030, gfx906]

# Packages that CMake finds on the consumer's machine with a module of its own.
cmake_modules: [blas, boost, bzip2, cudatoolkit, curl, hdf5, lapack, libxml2, mpi, openmp, openssl, pkgconfig,
                protobuf, "python*", sqlite3, threads, zlib]

# Each of these keeps state that a process may have only once, so two copies must not be loaded together.
runtimes:
  - {library: libamdhip64.so, name: HIP, title: the HIP runtime}
  - {library: libhsa-runtime64.so, name: HSA, title: the HSA runtime}
  - {library: libamd_comgr.so, name: comgr, title: comgr}

# The first HIP release that can load each kind of device code. Of the rows with the same `feature`, the first
# that fits counts. `what` and `avoid` are for messages: what the code is, and how to build without it.
device_code:
  - {feature: version, from_version: 6, since: 6.3, what: "code object version {version}",
     avoid: with -mcode-object-version=4}
  - {feature: version, from_version: 5, since: 5.2, what: "code object version {version}",
     avoid: with -mcode-object-version=4}
  - {feature: generic, generic: true, compressed: true, since: 7.0, what: compressed generic code,
     avoid: for each GPU by name}
  - {feature: generic, generic: true, since: 6.4, what: generic code, avoid: for each GPU by name}
  - {feature: compression, compressed: true, since: 6.2, what: compressed device code,
     avoid: without --offload-compress}

tree:
  # Where to look if no tree is named. The last is taken even if it holds no ROCm.
  roots: [/opt/rocm, /usr]
  # The first of these folders that holds one of `markers` has ROCm's own libraries. The other folders hold
  # what those need.
  library_folders: [lib, lib64, lib/*-linux-gnu, lib/rocm_sysdeps/lib, lib/host-math/lib, lib/llvm/lib]
  markers: [libamdhip64.so*, libroc*.so*]
  # Relative to a library's folder. Each of these has a subfolder for each project.
  license_folders: [../share/doc, ../share/licenses, ../../share/doc]
  header_folders: [../include, ../../include]
  # Python tools open these from lib/, also in a tree that keeps its libraries elsewhere.
  also_in_lib: [libamd_smi.so.*]
  # Projects whose name is that of neither a library nor a component, each with its libraries.
  projects:
    hip: [libamdhip64.so*, libhiprtc*]

# How to recognize device code and per-GPU data by the names of files and folders.
files:
  bundles: ["*.co", "*.hsaco", "*.hipfb", "*.fatbin"]
  # These are per-GPU data wherever they lie. ROCm picks one by the GPU in its name.
  per_gpu: [TensileLibrary_*.dat, TensileLibrary_*.dat.zlib, TensileLibrary_*.yaml, "*.aks2"]
  # AOTriton puts this before the GPU in a folder's name, and has folders for groups of GPUs too.
  folder_prefix: amd-
  folder_groups: ["gfx[0-9][0-9][0-9x]x", "gfx9[0-9]x"]
  # Tuning data: MIOpen's databases and rocjitsu's stored translations. They only add speed, so a GPU may lack
  # them.
  tuning: [gfx*db, gfx*db.txt, gfx*db.bz2, gfx*db.txt.bz2, gfx*.model, "*rocjitsu/translations/*"]
  # Source files and documents, whose names may mention a GPU without their being data for it.
  sources: ["*.[chs]", "*.[ch]pp", "*.cc", "*.hh", "*.cu", "*.cuh", "*.hip", "*.cl", "*.inc", "*.cmake", "*.py",
            "*.py[ci]", "*.md", "*.rst", "*.html"]
