# Repackages conda-forge's CPU build of PyTorch as a wheel that needs no conda.
#
#   micromamba create -p /tmp/torch -c conda-forge python=3.11 pytorch-cpu
#   TORCH_PREFIX=/tmp/torch TORCH_VERSION=2.13.0 rockpack build
schema: 1
packages:
  - name: torch
    version: ${TORCH_VERSION}
    summary: PyTorch for CPUs, as conda-forge builds it
    license: BSD-3-Clause
    # torch/lib holds links into the prefix. They lead out of the package, so the libraries take their place.
    files:
      ${TORCH_PREFIX}/lib/python3.11/site-packages/*torch: lib/python3.11/site-packages
      ${TORCH_PREFIX}/lib/python3.11/site-packages/torchgen: lib/python3.11/site-packages/torchgen
      ${TORCH_PREFIX}/lib/python3.11/site-packages/torch-*/licenses: share/doc/torch
    omit: ["*/__pycache__", "*/torch/include", "*/torch/share"]
    # conda-forge's compiler is newer than most hosts' C++ library.
    include: [libstdc++.so.6]
    options:
      wheel:
        requires: [filelock, fsspec, jinja2, networkx, setuptools, sympy, typing-extensions]
rules:
  libraries:
    # MKL opens the kernels for the CPU that it finds itself on.
    - match: libmkl_core.so*
      rocm: false
      opens: [libmkl_def.so.*, libmkl_mc*.so.*, libmkl_avx*.so.*, libmkl_vml_*.so.*]
