"""What comgr and rockpack have cached never stands in for a fault of the package."""

import random
import re

import pytest

from kit.programs import run
from kit.rocm7 import build_root, inside
from kit.verifying import Report
from kit.wheels import write_wheel

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

# comgr calls these only when its cache lacks the result. The probe's own kernel needs only the first.
GENERATE_CODE = "_ZN4llvm6legacy11PassManager3runERNS_6ModuleE"
LINK_DEVICE_LIBRARIES = (
    "_ZN4llvm6Linker11linkModulesERNS_6ModuleESt10unique_ptrIS1_St14default_deleteIS1_EEjSt8functionIFvS2_RKNS_9"
    "StringSetINS_15MallocAllocatorEEEEE"
)
MODULE = """
#include <Python.h>
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_core"};
PyMODINIT_FUNC PyInit__core() { return PyModule_Create(&definition); }
"""
KERNELS = """
#include <hip/hip_runtime.h>
#if defined(__HIP_DEVICE_COMPILE__) && defined(SLIP)
constexpr int wave = 32;
#else
constexpr int wave = 64;
#endif
__device__ unsigned noise[] = {%s};
template <int N> __global__ void sum(unsigned* x) { *x += noise[*x] + N; }
void launch(unsigned* x) { sum<wave><<<1, 1>>>(x); }
"""


def library(work, name, source, *flags):
    (work / "source.hip").write_text(source)
    words = ["hipcc", "--offload-arch=gfx90a", "-shared", "-fPIC", "source.hip", "-o", name, *flags]
    run(*inside(build_root(), work), *words)
    return (work / name).read_bytes()


@pytest.mark.parametrize(
    "function", [GENERATE_CODE, LINK_DEVICE_LIBRARIES, "unused"], ids=["generate", "link", "none"]
)
def test_a_module_that_takes_comgrs_calls_fails_though_hip_has_started_before(rockpack7, tmp_path, function):
    other_llvm = f'extern "C" void {function}() {{ *(volatile int*)0 = 0; }}'
    (headers,) = build_root().glob("usr/include/python3.*")
    needs = ["-Wl,--no-as-needed", "-L.", "-ljit", "-lamd_comgr", "-Wl,-rpath,$ORIGIN"]
    files = {"pkg/libjit.so": library(tmp_path, "libjit.so", other_llvm, "-no-hip-rt")}
    files["pkg/__init__.py"] = b"from . import _core"
    module = library(tmp_path, "core.so", MODULE, f"-I/usr/include/{headers.name}", *needs)
    wheel = write_wheel(tmp_path, "pkg", module, files)
    words = ["--level", "dispatch", "--gpu", "gfx90a", "--exclude", "libamd*", "--json"]
    is_harmless = function == "unused"
    checks = Report(rockpack7(tmp_path, "verify", wheel, *words, status=0 if is_harmless else 3)).run[
        "checks"
    ]
    dispatched = {check["name"]: check for check in checks if check["level"] == "dispatch"}
    assert dispatched["start"]["outcome"] == "passed"
    assert ("a kernel was launched" if is_harmless else "SIGSEGV") in dispatched["imports"]["summary"]


def test_the_cached_names_of_a_compressed_bundle_serve_no_other(rockpack7, tmp_path):
    source = KERNELS % ",".join(str(random.Random(seed).getrandbits(31)) for seed in range(30_000))
    words = ["--level", "load", "--gpu", "gfx90a", "--exclude", "libamd*", "--cache-dir", "cache", "--json"]
    for flags, status, summary in [([], 0, "^1 for gfx90a"), (["-DSLIP"], 3, r"sum<64>.*gfx90a lacks")]:
        files = {"pkg/libk.so": library(tmp_path, "libk.so", source, "--offload-compress", *flags)}
        wheel = write_wheel(tmp_path, "pkg", None, files, tag="py3-none-linux_x86_64")
        for _ in range(2):
            report = Report(rockpack7(tmp_path, "verify", wheel, *words, status=status))
            assert re.search(summary, report.check("kernels")["summary"])
        assert any(b"_Z3sumILi64EEvPj.kd\0" in note.read_bytes() for note in tmp_path.glob("cache/*/*.note"))
