"""The calls into ROCm's libraries: the real HIP 6.3 over the stand-in GPU, and libraries that use the CPU."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
import yaml

from kit.clients import environment
from kit.programs import only, run
from kit.sandbox import LIBRARIES, stand_in_gpu, without_landlock
from kit.store import BUILD, made_once
from kit.verifying import CPU_VERSION, HOST_HIP, launcher, verify, write_config
from kit.wheels import KERNEL, compile_library, compile_program, write_wheel

FILES = {
    "rocblas": "librocblas.so.4",
    "hipblaslt": "libhipblaslt.so.0",
    "rocfft": "librocfft.so.0",
    "miopen": "libMIOpen.so.1",
    "rocrand": "librocrand.so.1",
    "rocsparse": "librocsparse.so.1",
    "rocsolver": "librocsolver.so.0",
}
ON_THE_DEVICE = """
extern "C" int launch_a_kernel() { return launch(); }
extern "C" int ask_for_too_much() {
  void* memory = nullptr;
  return hipMalloc(&memory, size_t{40} << 30) || hipMalloc(&memory, size_t{40} << 30);
}"""


def mock():
    source = Path(__file__).with_name("mock_libraries.cc").read_text()

    def make(work):
        unit = compile_program(work / "kernel.o", KERNEL + ON_THE_DEVICE, "-c", "-fPIC", gpus=["gfx90a"])
        hip = [f"-L{environment('hip63')}/lib", "-lamdhip64"]
        # That HIP needs a newer libstdc++ than this machine's, which must not be loaded before it.
        compile_library(work / "mock.so", source, "-std=c++20", unit, "-static-libstdc++", *hip)

    return made_once("inputs/mock-libraries", make) / "mock.so"


@pytest.fixture
def call(tmp_path):
    """Verifies a package of the named libraries, for gfx90a."""

    def verify_them(names, level, *words, variables=(), **options):
        files = {f"pkg/{FILES.get(name, name)}": mock().read_bytes() for name in names}
        for name in {"rocblas", "hipblaslt"} & set(names):
            files[f"pkg/{name}/library/TensileLibrary_lazy_gfx90a.dat"] = b"\x80"
        wheel = write_wheel(tmp_path, "pkg", None, files)
        wrapper = ("--launcher", shlex.join(["env", *variables]))
        if level == "gpu":
            wrapper = launcher("gfx90a", tmp_path / "log", CPU_VERSION, *variables)
        words = [*words, *HOST_HIP, *wrapper, "--gpu", "gfx90a", "--level", level]
        return verify(
            wheel, *words, cwd=tmp_path, env={"LD_LIBRARY_PATH": environment("hip63") / "lib"}, **options
        )

    return verify_them


def calls_of(report, level):
    checks = [check for check in report.run["checks"] if check["level"] == level]
    return {check["name"][6:]: check for check in checks if check["name"].startswith("call: ")}


def outcomes(report, level):
    return {name: check["outcome"] for name, check in calls_of(report, level).items()}


def test_right_numbers_pass_and_rccl_is_not_called_on_an_emulator(call):
    report = call([*FILES, "librccl.so.1"], "gpu", "--exclude", "libhsa-runtime64.so*")
    assert outcomes(report, "dispatch") == dict.fromkeys([*FILES, "rccl"], "passed")
    assert outcomes(report, "gpu") == dict.fromkeys(FILES, "passed")
    assert "nothing was executed" in calls_of(report, "dispatch")["rocblas"]["summary"]
    assert "no kernels for f32 NN, f32 NT, f32 TN, f32 TT" in calls_of(report, "gpu")["hipblaslt"]["summary"]
    left_out = [(each["call"], each["level"], each["reason"]) for each in report.run["left_out"]]
    assert left_out == [("rccl", "gpu", "it needs AMD's kernel driver")]


@pytest.mark.parametrize("fault", ["off by one", "writes nothing"])
def test_wrong_numbers_pass_dispatch_and_fail_the_gpu_level(call, fault):
    report = call(FILES, "gpu", variables=[f"MOCK_FAULT={fault}"], status=3)
    assert outcomes(report, "dispatch") == dict.fromkeys(FILES, "passed")
    assert outcomes(report, "gpu") == dict.fromkeys(FILES, "failed")
    for name, check in calls_of(report, "gpu").items():
        assert FILES[name] in check["summary"]
        assert ("its numbers" if name == "rocrand" else "and the CPU's is") in check["summary"]


def test_the_inputs_tell_the_transposes_apart(call):
    report = call(["rocblas"], "gpu", variables=["MOCK_FAULT=ignores transposes"], status=3)
    assert "for the product f32 NT failed" in report.check("call: rocblas", "gpu")["summary"]


@pytest.mark.parametrize(("fault", "is_right"), [("", True), ("off by one", False)])
def test_the_probe_compares_rccls_numbers(tmp_path, fault, is_right):
    """At the gpu level, rockpack asks for this call only on hardware."""
    hip = environment("hip63") / "lib/libamdhip64.so.6"
    steps = ["hip", hip, "library", mock(), "select", 0, "call", "rccl"]
    (tmp_path / "job").write_text("".join(f"{word}\0" for word in steps))
    probe = BUILD / "libexec/rockpack/rockpack-probe"
    run(
        *stand_in_gpu("gfx90a", tmp_path / "log"), f"MOCK_FAULT={fault}", probe, "job", "report", cwd=tmp_path
    )
    assert ("done\0rccl\0" if is_right else "failed\0rccl\0value 1023") in (tmp_path / "report").read_text()


@pytest.mark.parametrize(
    ("name", "fault", "said"),
    [
        ("rocblas", "aborts", "calling librocblas.so.4 for the product f32 NN was killed by SIGABRT"),
        ("rocblas", "aborts", "| no kernel file"),
        (
            "rocsparse",
            "launches nothing",
            "calling librocsparse.so.1 failed: it reported success, but launched no",
        ),
        (
            "hipblaslt",
            "has no kernels",
            "calling libhipblaslt.so.0 for the product f16 NN failed: it finds no",
        ),
    ],
)
def test_a_call_that_goes_wrong_is_named(call, name, fault, said):
    report = call([name], "gpu", variables=[f"MOCK_FAULT={fault}"], status=3)
    assert said in report.stderr and "on the stand-in gfx90a" in report.stderr
    assert outcomes(report, "dispatch") == {name: "failed"}
    assert report.outcomes("gpu") == {}


@pytest.mark.full
def test_a_call_that_hangs_is_bounded(call):
    report = call(["rocfft"], "dispatch", "--timeout", 10, variables=["MOCK_FAULT=hangs"], status=3)
    assert outcomes(report, "dispatch") == {"rocfft": "timed_out"}
    assert "calling librocfft.so.0 for the transform of length 64" in report.stderr


def test_what_the_stand_in_lacks_is_not_the_packages_fault(call):
    report = call(["rocfft"], "dispatch", variables=["MOCK_FAULT=asks for too much"], status=4)
    assert outcomes(report, "dispatch") == {"rocfft": "not_run"}
    assert "the stand-in GPU lacks more than 64 GiB" in report.check("call: rocfft")["summary"]


@pytest.mark.parametrize("has_landlock", [True, False])
@pytest.mark.parametrize("place", ["build folder", "library"])
def test_a_call_cannot_take_files_from_the_host_and_they_are_named(call, tmp_path, place, has_landlock):
    (tmp_path / "kernels.dat").touch()
    file = {
        "build folder": tmp_path / "kernels.dat",
        "library": (LIBRARIES / "librocrand.so").resolve(),
    }[place]
    under = [] if has_landlock else without_landlock()
    report = call(["rocfft"], "dispatch", variables=[f"MOCK_READS={file}"], under=under, status=3)
    assert f"only with 1 file of this machine, which a user's may lack:\n  note: {file}\n" in report.stderr
    assert report.run["isolation"].startswith("landlock" if has_landlock else "none: this kernel")
    assert ("with less of this machine hidden" in report.stderr) != has_landlock


def test_a_call_reads_the_systems_own_files(call):
    report = call(["rocfft"], "dispatch", variables=["MOCK_READS=/etc/passwd"])
    assert outcomes(report, "dispatch") == {"rocfft": "passed"}


@pytest.mark.parametrize(
    "excuse",
    [
        {"skip_calls": [{"library": "rocfft", "reason": "we never use it"}]},
        {"skip_calls": [{"library": "librocfft.so*", "gpu": "gfx90a", "reason": "we never use it"}]},
        {"waive_coverage": [{"library": "librocfft*", "gpu": "gfx90a", "reason": "we never use it"}]},
    ],
)
def test_an_excused_call_is_left_out_with_its_reason(call, tmp_path, excuse):
    write_config(tmp_path, verify=excuse)
    report = call(["rocfft"], "gpu", "--evidence", "evidence", variables=["MOCK_FAULT=aborts"])
    assert outcomes(report, "dispatch") == outcomes(report, "gpu") == {}
    assert only(tmp_path, "evidence/*.json").read_text().count("we never use it") == 2


def test_an_excuse_for_another_gpu_or_library_covers_nothing(call, tmp_path):
    others = [{"library": "rocfft", "gpu": "gfx1100", "reason": "x"}, {"library": "miopen", "reason": "x"}]
    write_config(tmp_path, verify={"skip_calls": others})
    call(["rocfft"], "dispatch", variables=["MOCK_FAULT=aborts"], status=3)


def test_a_call_has_only_the_variables_that_the_package_ships(rockpack, tmp_path):
    source = """#include <cstdlib>
        extern "C" int miopenFindConvolutionForwardAlgorithm() {
          return getenv("MIOPEN_DEBUG_GCN_ASM_KERNELS") ? 0 : 7;
        }"""
    inner = shutil.copy(mock(), tmp_path / "libmock.so")
    flags = [
        "-Wl,--no-as-needed",
        f"-L{tmp_path}",
        "-lmock",
        "-Wl,-rpath,$ORIGIN",
        "-Wl,-soname,libMIOpen.so.1",
    ]
    outer = compile_library(tmp_path / "libMIOpen.so.1", source, *flags)
    package = {"name": "pkg", "version": "1", "files": {str(file): "lib/" for file in [inner, outer]}}
    words = ["build", *HOST_HIP, "--gpu", "gfx90a", "--verify", "dispatch"]
    env = {"LD_LIBRARY_PATH": environment("hip63") / "lib"}
    write_config(tmp_path, packages=[package])
    (advice,) = re.findall("give the package `(.*)`", rockpack(*words, env=env, status=3).stderr)
    write_config(tmp_path, packages=[package | yaml.safe_load(advice)])
    rockpack(*words, env=env)


def test_a_misspelt_call_is_an_error(rockpack, tmp_path):
    write_config(tmp_path, verify={"skip_calls": [{"library": "rocftt", "reason": "x"}]})
    assert "no call named 'rocftt'" in rockpack("check", status=2).stderr
