# What to tell the users of a package about the things that their machine has to supply.

amd_driver: {name: "AMD's kernel driver", supplied_by: "amdgpu in Linux, or amdgpu-dkms; a container needs /dev/kfd and /dev/dri"}
nvidia_driver: {name: "NVIDIA's kernel driver"}

# These libraries compile kernels at run time against the system's own headers, which no package can ship.
headers:
  - {match: libMIOpen.so*, name: the C and C++ headers that dropout compiles against,
     supplied_by: "g++ on Debian, gcc-c++ on RHEL"}

libraries:
  - {match: [libcuda.so*, libnvidia-*.so*], supplied_by: "NVIDIA's driver"}
  - {match: libdxcore.so*, supplied_by: WSL}
  - {match: libibverbs.so*, supplied_by: "libibverbs1 on Debian, libibverbs on RHEL"}
  - {match: [libefa.so*, libhns.so*, libmana.so*, libmlx4.so*, libmlx5.so*],
     supplied_by: "ibverbs-providers on Debian, libibverbs on RHEL"}
  - {match: libnuma.so*, supplied_by: "libnuma1 on Debian, numactl-libs on RHEL"}
  - {match: libgomp.so*, supplied_by: "libgomp1 on Debian, libgomp on RHEL"}
  - {match: libatomic.so*, supplied_by: "libatomic1 on Debian, libatomic on RHEL"}
  - {match: libexpat.so*, supplied_by: "libexpat1 on Debian, expat on RHEL"}
  - {match: libnsl.so.1, supplied_by: "libc6 on Debian, libnsl on RHEL"}
  - {match: libGL.so*, supplied_by: "libgl1 on Debian, libglvnd-glx on RHEL"}
  - {match: libX11.so*, supplied_by: "libx11-6 on Debian, libX11 on RHEL"}
  - {match: libXext.so*, supplied_by: "libxext6 on Debian, libXext on RHEL"}
  - {match: libXrender.so*, supplied_by: "libxrender1 on Debian, libXrender on RHEL"}
  - {match: libICE.so*, supplied_by: "libice6 on Debian, libICE on RHEL"}
  - {match: libSM.so*, supplied_by: "libsm6 on Debian, libSM on RHEL"}
  - {match: [libglib-2.0.so*, libgobject-2.0.so*, libgthread-2.0.so*],
     supplied_by: "libglib2.0-0 on Debian, glib2 on RHEL"}
