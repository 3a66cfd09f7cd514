"""Builds small unrepaired wheels around freshly compiled libraries."""

import base64
import csv
import hashlib
import io
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from kit.programs import run

TAG = "cp311-abi3-linux_x86_64"
PYTHON_FLAGS = ["-DPy_LIMITED_API=0x030b0000", "-I/usr/include/python3.11"]

# probe() returns the value of one C++ expression, so that a test sees native code run.
MODULE = """
#include <Python.h>
#include <cstdio>
{declarations}
static PyObject* probe(PyObject*, PyObject*) {{
  fflush(stdout);  // makes the module need libc, as real ones do
  return PyLong_FromLong({expression});
}}
static PyMethodDef methods[] = {{{{"probe", probe, METH_NOARGS, nullptr}}, {{}}}};
static PyModuleDef module = {{PyModuleDef_HEAD_INIT, "_core", nullptr, -1, methods}};
PyMODINIT_FUNC PyInit__core() {{ return PyModule_Create(&module); }}
"""

# launch() returns HIP's error: 0 on a GPU that the build covers, 100 with no GPU.
KERNEL = """
#include <hip/hip_runtime.h>
__global__ void scale(float* x, float a) { x[threadIdx.x] *= a; }
static int launch() {
  int count = 0;
  if (hipError_t error = hipGetDeviceCount(&count)) return error;
  float* x = nullptr;
  if (hipError_t error = hipMalloc(&x, 64 * sizeof(float))) return error;
  scale<<<1, 64>>>(x, 2.0f);
  if (hipError_t error = hipGetLastError()) return error;
  return hipDeviceSynchronize();
}
"""


def compile_program(output: Path, source: str, *flags: object, gpus: Sequence[str] = ()) -> Path:
    """Compiles C++, or HIP when `gpus` names targets."""
    output.parent.mkdir(parents=True, exist_ok=True)
    path = output.with_name("source.hip" if gpus else "source.cc")
    path.write_text(source)
    compiler = ["hipcc", *(f"--offload-arch={gpu}" for gpu in gpus)] if gpus else ["g++"]
    run(*compiler, "-O2", path, "-o", output, *flags)
    path.unlink()
    return output


def compile_library(output: Path, source: str, *flags: object, gpus: Sequence[str] = ()) -> Path:
    return compile_program(output, source, "-fPIC", "-shared", *flags, gpus=gpus)


def library(folder: Path, soname: str, source: str, *flags: object) -> list[object]:
    """Builds folder/<soname>, and returns the flags that link against it."""
    path = compile_library(folder / soname, source, f"-Wl,-soname,{soname}", *flags)
    return [path, "-Xlinker", f"-rpath={folder}"]


def compile_module(
    work: Path, declarations: str, expression: str, *flags: object, gpus: Sequence[str] = ()
) -> bytes:
    source = MODULE.format(declarations=declarations, expression=expression)
    output = compile_library(work / "_core.abi3.so", source, *PYTHON_FLAGS, *flags, gpus=gpus)
    module = output.read_bytes()
    output.unlink()
    return module


def write_wheel(
    folder: Path,
    name: str,
    module: bytes | None,
    extra: Mapping[str, bytes] | None = None,
    version: str = "1.0",
    tag: str = TAG,
    metadata: str = "",
) -> Path:
    """`extra` maps more archive paths to their bytes, and `metadata` holds more lines of METADATA."""
    info = f"{name}-{version}.dist-info"
    files = {f"{name}/__init__.py": b"from ._core import probe\n" if module else b""}
    if module:
        files[f"{name}/_core.abi3.so"] = module
    files |= extra or {}
    files[f"{info}/METADATA"] = (
        f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{metadata}".encode()
    )
    files[f"{info}/WHEEL"] = (
        f"Wheel-Version: 1.0\nGenerator: kit\nRoot-Is-Purelib: false\nTag: {tag}\n".encode()
    )
    record = io.StringIO()
    rows = [(path, f"sha256={record_digest(data)}", len(data)) for path, data in files.items()]
    csv.writer(record, lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])
    files[f"{info}/RECORD"] = record.getvalue().encode()
    folder.mkdir(parents=True, exist_ok=True)
    wheel = folder / f"{name}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for path, data in files.items():
            entry = zipfile.ZipInfo(path, (2020, 1, 1, 0, 0, 0))
            entry.external_attr = (0o100755 if data.startswith((b"\x7fELF", b"#!")) else 0o100644) << 16
            archive.writestr(entry, data, zipfile.ZIP_DEFLATED)
    return wheel


def record_digest(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()


def names_in(archive: Path) -> list[str]:
    with zipfile.ZipFile(archive) as opened:
        return opened.namelist()


def unzip(archive: Path, folder: Path) -> Path:
    with zipfile.ZipFile(archive) as opened:
        opened.extractall(folder)
    return folder
