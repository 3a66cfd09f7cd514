# GPU targets, their families, and the HIP releases that brought or removed symbols. A config's `rules:`
# has the same shape. `machine` is the low byte of a code object's e_flags.
#
# `device` is the product that the stand-in GPU describes, such as an MI250X, an MI300X, an MI350X, an RX 6800 XT or an
# RX 7900 XTX. PCI IDs are from libdrm's amdgpu.ids. The rest is from ROCm's table of GPUs, AMD's device_info and
# rocjitsu, and from what the driver has reported on real machines. What none of them gives is left out.
# The memory is the most that any product of the target has, so that no program fails here for the lack of it.
gpus:
  - {name: gfx801, machine: 0x28, features: [xnack],
     device: {pci_id: 0x9874, compute_units: 8, engines: 1}}
  - {name: gfx802, machine: 0x29,
     device: {pci_id: 0x6938, compute_units: 32, engines: 4}}
  - {name: gfx803, machine: 0x2a, aliases: [mi6, mi8, rx580],
     device: {pci_id: 0x67df, compute_units: 36, engines: 4, firmware: 730, sdma_firmware: 58}}
  - {name: gfx805, machine: 0x3c}
  - {name: gfx810, machine: 0x2b, features: [xnack],
     device: {pci_id: 0x98e4, compute_units: 3, engines: 1}}
  - {name: gfx900, machine: 0x2c, features: [xnack], aliases: [mi25, vega56, vega64],
     device: {pci_id: 0x687f, compute_units: 64, engines: 4, firmware: 472, sdma_firmware: 434}}
  - {name: gfx902, machine: 0x2d, features: [xnack],
     device: {pci_id: 0x15dd, compute_units: 11, engines: 1, firmware: 472, sdma_firmware: 169}}
  - {name: gfx904, machine: 0x2e, features: [xnack],
     device: {pci_id: 0x69af, compute_units: 20, engines: 4}}
  - {name: gfx906, machine: 0x2f, features: [sramecc, xnack], aliases: [mi50, mi60, radeon-vii],
     device: {pci_id: 0x66a1, compute_units: 60, engines: 4, firmware: 481, sdma_firmware: 145,
              memory_gb: 32}}
  - {name: gfx908, machine: 0x30, features: [sramecc, xnack], aliases: [mi100],
     device: {pci_id: 0x738c, compute_units: 120, engines: 8, firmware: 71, sdma_firmware: 18,
              memory_gb: 32}}
  - {name: gfx909, machine: 0x31, features: [xnack]}
  - {name: gfx90a, machine: 0x3f, features: [sramecc, xnack], aliases: [mi200, mi210, mi250, mi250x],
     device: {pci_id: 0x740c, compute_units: 110, engines: 8, firmware: 96, sdma_firmware: 9,
              memory_gb: 64}}
  - {name: gfx90c, machine: 0x32, features: [xnack],
     device: {pci_id: 0x1638, compute_units: 8, engines: 1, firmware: 469, sdma_firmware: 40}}
  - {name: gfx940, machine: 0x40, features: [sramecc, xnack],
     device: {compute_units: 228, xccs: 6,
              memory_gb: 128}}
  - {name: gfx941, machine: 0x4b, features: [sramecc, xnack],
     device: {compute_units: 304, xccs: 8, engines: 32,
              memory_gb: 192}}
  - {name: gfx942, machine: 0x4c, features: [sramecc, xnack], aliases: [mi300, mi300a, mi300x, mi308x, mi325x],
     device: {pci_id: 0x74a1, compute_units: 304, xccs: 8, engines: 32, firmware: 192, sdma_firmware: 25,
              memory_gb: 256}}
  - {name: gfx950, machine: 0x4f, features: [sramecc, xnack], aliases: [mi350, mi350x, mi355x],
     device: {pci_id: 0x75a0, compute_units: 256, xccs: 8, lds_kb: 160, engines: 32, firmware: 36, sdma_firmware: 12,
              memory_gb: 288}}
  - {name: gfx1010, machine: 0x33, features: [xnack], aliases: [rx5700, rx5700xt],
     device: {pci_id: 0x731f, compute_units: 40, engines: 2, firmware: 156, sdma_firmware: 35}}
  - {name: gfx1011, machine: 0x34, features: [xnack], aliases: [v520],
     device: {pci_id: 0x7362, compute_units: 36, engines: 2}}
  - {name: gfx1012, machine: 0x35, features: [xnack], aliases: [rx5500, rx5500xt],
     device: {pci_id: 0x7340, compute_units: 22, engines: 1}}
  - {name: gfx1013, machine: 0x42, features: [xnack],
     device: {pci_id: 0x13fe, compute_units: 24, engines: 2, firmware: 144, sdma_firmware: 52}}
  - {name: gfx1030, machine: 0x36, aliases: [rx6800, rx6800xt, rx6900xt, rx6950xt, v620, w6800],
     device: {pci_id: 0x73bf, compute_units: 72, engines: 4, firmware: 118, sdma_firmware: 83,
              memory_gb: 32}}
  - {name: gfx1031, machine: 0x37, aliases: [rx6700xt, rx6750xt],
     device: {pci_id: 0x73df, compute_units: 40, engines: 2, firmware: 122, sdma_firmware: 80}}
  - {name: gfx1032, machine: 0x38, aliases: [rx6600, rx6600xt, w6600],
     device: {pci_id: 0x73ff, compute_units: 32, engines: 2, firmware: 122, sdma_firmware: 76}}
  - {name: gfx1033, machine: 0x39,
     device: {pci_id: 0x163f, compute_units: 8, engines: 1}}
  - {name: gfx1034, machine: 0x3e, aliases: [rx6500xt],
     device: {pci_id: 0x743f, compute_units: 16, engines: 1}}
  - {name: gfx1035, machine: 0x3d, aliases: [680m],
     device: {pci_id: 0x1681, compute_units: 12, engines: 1, firmware: 113, sdma_firmware: 37}}
  - {name: gfx1036, machine: 0x45,
     device: {pci_id: 0x164e, compute_units: 2, engines: 1, firmware: 22, sdma_firmware: 9}}
  - {name: gfx1100, machine: 0x41, aliases: [rx7900gre, rx7900xt, rx7900xtx, w7800, w7900],
     device: {pci_id: 0x744c, compute_units: 96, engines: 6, firmware: 632, sdma_firmware: 27,
              memory_gb: 48}}
  - {name: gfx1101, machine: 0x46, aliases: [rx7700xt, rx7800xt, v710, w7700],
     device: {pci_id: 0x747e, compute_units: 60, engines: 3, firmware: 550, sdma_firmware: 21,
              memory_gb: 28}}
  - {name: gfx1102, machine: 0x47, aliases: [rx7600, rx7600xt],
     device: {pci_id: 0x7480, compute_units: 32, engines: 2, firmware: 412, sdma_firmware: 21}}
  - {name: gfx1103, machine: 0x44, aliases: [780m],
     device: {pci_id: 0x15bf, compute_units: 12, engines: 1, firmware: 40, sdma_firmware: 21}}
  - {name: gfx1150, machine: 0x43, aliases: [890m, strix-point],
     device: {pci_id: 0x150e, compute_units: 16, engines: 1, firmware: 32, sdma_firmware: 14,
              memory_gb: 96}}
  - {name: gfx1151, machine: 0x4a, aliases: [8050s, 8060s, strix-halo],
     device: {pci_id: 0x1586, compute_units: 40, engines: 2, firmware: 32, sdma_firmware: 17,
              memory_gb: 128}}
  - {name: gfx1152, machine: 0x55, aliases: [860m],
     device: {pci_id: 0x1114, compute_units: 8, engines: 1, firmware: 16, sdma_firmware: 15}}
  - {name: gfx1153, machine: 0x58,
     device: {pci_id: 0x1902, compute_units: 4, engines: 1}}
  - {name: gfx1154, machine: 0x57}
  - {name: gfx1170, machine: 0x5d}
  - {name: gfx1171, machine: 0x5e}
  - {name: gfx1172, machine: 0x5c}
  - {name: gfx1200, machine: 0x48, aliases: [rx9060, rx9060xt],
     device: {pci_id: 0x7590, compute_units: 32, engines: 2, firmware: 58, sdma_firmware: 380}}
  - {name: gfx1201, machine: 0x4e, aliases: [r9700, rx9070, rx9070gre, rx9070xt],
     device: {pci_id: 0x7550, compute_units: 64, engines: 4, firmware: 178, sdma_firmware: 662,
              memory_gb: 32}}
  - {name: gfx1250, machine: 0x49, features: [sramecc, xnack],
     device: {pci_id: 0x75c1, compute_units: 256, xccs: 8, lds_kb: 320, engines: 16,
              memory_gb: 432}}
  - {name: gfx1250-strict, machine: 0xeb, features: [sramecc, xnack],
     device: {pci_id: 0x75c1, compute_units: 256, xccs: 8, lds_kb: 320, engines: 16,
              memory_gb: 432}}
  - {name: gfx1251, machine: 0x5a, features: [sramecc, xnack]}
  - {name: gfx1310, machine: 0x50}

  - name: gfx9-generic
    machine: 0x51
    features: [xnack]
    covers: [gfx900, gfx902, gfx904, gfx906, gfx909, gfx90c]
  - {name: gfx9-4-generic, machine: 0x5f, features: [sramecc, xnack], covers: [gfx942, gfx950]}
  - {name: gfx10-1-generic, machine: 0x52, features: [xnack], covers: [gfx1010, gfx1011, gfx1012, gfx1013]}
  - name: gfx10-3-generic
    machine: 0x53
    covers: [gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036]
  - name: gfx11-generic
    machine: 0x54
    covers: [gfx1100, gfx1101, gfx1102, gfx1103, gfx1150, gfx1151, gfx1152, gfx1153]
  - {name: gfx12-generic, machine: 0x59, covers: [gfx1200, gfx1201]}
  - {name: gfx12-5-generic, machine: 0x5b, features: [sramecc, xnack], covers: [gfx1250]}

# Named sets of targets, as TheRock (AMD's build system for ROCm) names them.
families:
  - {name: gfx900-dgpu, members: [gfx900]}
  - {name: gfx906-dgpu, members: [gfx906]}
  - {name: gfx908-dcgpu, members: [gfx908]}
  - {name: gfx90a-dcgpu, members: [gfx90a]}
  - {name: gfx90c-igpu, members: [gfx90c]}
  - {name: gfx94X-dcgpu, members: [gfx942]}
  - {name: gfx94X-all, members: [gfx94X-dcgpu]}
  - {name: gfx950-dcgpu, members: [gfx950]}
  - {name: gfx950-all, members: [gfx950-dcgpu]}
  - {name: gfx101X-dgpu, members: [gfx1010, gfx1011, gfx1012]}
  - {name: gfx101X-all, members: [gfx101X-dgpu]}
  - {name: gfx103X-dgpu, members: [gfx1030, gfx1031, gfx1032, gfx1034]}
  - {name: gfx103X-igpu, members: [gfx1033, gfx1035, gfx1036]}
  - {name: gfx103X-all, members: [gfx1030, gfx1031, gfx1032, gfx1033, gfx1034, gfx1035, gfx1036]}
  - {name: gfx110X-dgpu, members: [gfx1100, gfx1101, gfx1102]}
  - {name: gfx110X-igpu, members: [gfx1103]}
  - {name: gfx110X-all, members: [gfx110X-dgpu, gfx110X-igpu]}
  - {name: gfx115X-igpu, members: [gfx1150, gfx1151, gfx1152, gfx1153]}
  - {name: gfx115X-all, members: [gfx115X-igpu]}
  - {name: gfx120X-all, members: [gfx1200, gfx1201]}
  - {name: gfx125X-dcgpu, members: [gfx1250]}
  - {name: gfx125X-all, members: [gfx125X-dcgpu]}
  - {name: dcgpu-all, members: [gfx908-dcgpu, gfx90a-dcgpu, gfx94X-dcgpu, gfx950-dcgpu, gfx125X-dcgpu]}
  - {name: dgpu-all, members: [gfx900-dgpu, gfx906-dgpu, gfx101X-dgpu, gfx103X-dgpu, gfx110X-dgpu, gfx120X-all]}
  - {name: igpu-all, members: [gfx90c-igpu, gfx103X-igpu, gfx110X-igpu, gfx115X-igpu]}

# HIP symbols that came or went with a release, so that an error about a missing symbol can say why. A symbol
# that is not listed is explained by its symbol version, such as hip_6.2. Each `since` must be a release that
# has such a version, because the age of a runtime is also told from those versions.
symbols:
  - match: hip*R0600
    since: "6.0"
    note: ROCm 6 headers rename the function to this, because hipDeviceProp_t changed
  - {match: hipExtGetLastError, since: "6.0"}
  - {match: "hipDrvGetError*", since: "5.3"}
  - {match: hipDeviceSetLimit, since: "5.3"}
  - {match: "hipUserObject*", since: "5.3"}
  - {match: "hipGraphAddMem[AF]*Node", since: "5.5"}
  - {match: "hipModuleLaunchCooperativeKernel*", since: "5.5"}
  - {match: hipArrayGetInfo, since: "5.6"}
  - {match: hipGetProcAddress, since: "6.1"}
  - {match: hipGraphInstantiateWithParams, since: "6.1"}
  - {match: hipStreamBeginCaptureToGraph, since: "6.1"}
  - {match: hipGetFuncBySymbol, since: "6.2"}
  - {match: hipSetValidDevices, since: "6.2"}
  - {match: hipStreamBatchMemOp, since: "6.4"}
  - match: hiprtc*
    until: "7.0"
    note: from HIP 7.0 only libhiprtc defines it, so link with -lhiprtc
