"""Each kernel and device variable that a library registers is in the code for each of its GPUs."""

import pytest

from kit.programs import PYTHON, run
from kit.store import made_once
from kit.verifying import HOST_HIP, build, verify, write_config
from kit.wheels import compile_library, compile_module, compile_program, write_wheel

GPUS = ["gfx90a", "gfx1030"]
BOTH = ("--gpu", ",".join(GPUS))
HIP = "#include <hip/hip_runtime.h>\n__global__ void k() {}\n"
# The host's pass takes the second branch, as gfx90a's does.
WAVE_SLIP = """
#ifdef __gfx1030__
constexpr int wave = 32;
#else
constexpr int wave = 64;
#endif
template <int N> __global__ void sum(float* x) { *x += N; }
void launch(float* x) { sum<wave><<<1, 1>>>(x); }
"""
SLIP = "registers void sum<64>(float*), which its code for gfx1030 lacks"
ANY_PYTHON = "py3-none-linux_x86_64"


def wheel_with(folder, source, *flags):
    library = compile_library(folder / "libk.so", HIP + source, *flags, gpus=GPUS)
    return write_wheel(folder, "pkg", None, {"pkg/libk.so": library.read_bytes()}, tag=ANY_PYTHON)


def slipped_wheel():
    return next(made_once("inputs/wave-slip", lambda work: wheel_with(work, WAVE_SLIP)).glob("*.whl"))


def test_the_summary_counts_the_kernels(tmp_path):
    source = """
        static __global__ void hidden() {}
        namespace { __global__ void nameless() {} }
        template <class T> __global__ void typed(T) {}
        __device__ int plain; static __device__ int own; __constant__ float table[4]; constexpr int fixed = 3;
        void launch() { hidden<<<1, 1>>>(); nameless<<<1, 1>>>(); typed<<<1, 1>>>(fixed); }
        void find(void** p) { hipGetSymbolAddress(p, own); }"""
    report = verify(wheel_with(tmp_path, source), *HOST_HIP, *BOTH, "--level", "load")
    assert report.check("kernels")["summary"] == "4 for each of gfx90a, gfx1030"
    assert "kernels: 4 for each" in report.stderr


@pytest.mark.parametrize("gpus", [BOTH, ("--gpu", "gfx1030"), ()])
@pytest.mark.parametrize("words", [(), ("--split-gpus",), ("--format", "conda")])
def test_a_kernel_that_one_gpu_lacks_fails_the_build(rockpack, gpus, words):
    if "--split-gpus" in words and not gpus:
        gpus = BOTH
    said = rockpack(
        "build", slipped_wheel(), "--runtime", "system", "--python", PYTHON, *gpus, *words, status=3
    ).stderr
    assert said.count("error: libk.so " + SLIP) == 1


def test_only_the_wanted_gpus_count(tmp_path):
    verify(build(tmp_path, slipped_wheel(), "--runtime", "system", "--gpu", "gfx90a"), "--level", "load")


def test_it_is_found_in_a_module_and_in_a_program(tmp_path):
    program = compile_program(tmp_path / "tool", HIP + WAVE_SLIP + "int main() {}", gpus=GPUS)
    module = compile_module(tmp_path, HIP + WAVE_SLIP, "1", gpus=GPUS)
    wheel = write_wheel(tmp_path, "pkg", module, {"pkg/tool": program.read_bytes()})
    said = verify(wheel, *HOST_HIP, *BOTH, status=3).stderr
    assert "_core.abi3.so " + SLIP in said and "tool " + SLIP in said


def test_a_module_that_could_not_be_imported_is_not_counted_as_passed(tmp_path):
    files = {"pkg/__init__.py": b"import absent"}
    module = compile_module(tmp_path, HIP + WAVE_SLIP, "1", gpus=GPUS)
    wheel = write_wheel(tmp_path, "pkg", module, files, metadata="Requires-Dist: absent\n")
    assert (
        verify(wheel, *HOST_HIP, *BOTH, "--level", "load", status=4).check("kernels")["outcome"] == "not_run"
    )


def test_a_device_variable_counts(tmp_path):
    wheel = wheel_with(tmp_path, "#ifndef __gfx90a__\n__device__ int counter;\n#endif")
    summary = verify(wheel, *HOST_HIP, *BOTH, status=3).check("kernels")["summary"]
    assert summary == "libk.so registers counter, which its code for gfx90a lacks"


def test_a_child_that_ends_without_its_destructors_still_reports_its_kernels(rockpack, tmp_path):
    code = b"""
import ctypes, os
if os.fork() == 0:
    ctypes.CDLL(os.path.dirname(__file__) + "/libk.so")
    os._exit(0)
os.wait()
"""
    library = compile_library(tmp_path / "libk.so", HIP + WAVE_SLIP, gpus=GPUS).read_bytes()
    wheel = write_wheel(
        tmp_path, "pkg", None, {"pkg/libk.so": library, "pkg/__init__.py": code}, tag=ANY_PYTHON
    )
    write_config(
        tmp_path, verify={"waive_load": [{"library": "libk.so", "reason": "only a worker loads it"}]}
    )
    words = ["--runtime", "system", "--verify", "load", "--python", PYTHON]
    assert SLIP in rockpack("build", wheel, *BOTH, *words, status=3).stderr


def test_a_waiver_accepts_it_for_one_gpu(tmp_path):
    for gpu, status in [("gfx90a", 3), ("gfx1030", 0)]:
        waiver = {"library": "libk.so", "gpu": gpu, "partial": True, "reason": "never launched there"}
        write_config(tmp_path, verify={"waive_coverage": [waiver]})
        verify(slipped_wheel(), *HOST_HIP, *BOTH, "--level", "load", cwd=tmp_path, status=status)


@pytest.mark.parametrize(("namespace", "status"), [("ck", 0), ("ck_tile", 0), ("at", 3)])
@pytest.mark.parametrize("split", [(), ("--split-gpus",)])
def test_only_composable_kernel_may_lack_a_gpu_in_torch(rockpack, tmp_path, namespace, status, split):
    def make(work):
        work.mkdir()
        for name in ["whole", "ck", "ck_tile", "at"]:
            (work / f"{name}.hip").write_text(
                f"#include <hip/hip_runtime.h>\nnamespace {name} {{ __global__ void k() {{}} }}"
            )
            targets = [f"--offload-arch={gpu}" for gpu in (GPUS if name == "whole" else GPUS[:1])]
            run("hipcc", "-fPIC", "-c", f"{name}.hip", *targets, cwd=work)

    objects = [made_once("inputs/torch-parts", make) / f"{name}.o" for name in ["whole", namespace]]
    library = compile_library(tmp_path / "libtorch_hip.so", "", *objects, "-lamdhip64")
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/libtorch_hip.so": library.read_bytes()}, tag=ANY_PYTHON)
    said = rockpack(
        "build", wheel, *BOTH, *split, "--runtime", "system", "--verify", "load", status=status
    ).stderr
    assert ("registers at::k(), which its code for gfx1030 lacks" in said) == (status == 3)
