"""Imports, entry points and programs, each started as its user would: with no GPU, and over the stand-in."""

import os
import re

import pytest

from kit.clients import uv_install
from kit.damage import UnpackedWheel
from kit.programs import ROCKPACK, only, run
from kit.sandbox import without_landlock
from kit.verifying import CPU_VERSION, HOST_HIP, launcher, shared_object, verify, write_config
from kit.wheels import compile_library, compile_module, compile_program, library, write_wheel

ANY_PYTHON = "py3-none-linux_x86_64"
HIP = "#include <hip/hip_runtime.h>\n__global__ void k(float* x) { *x *= 2; }\n"
LOADS_K = b"import ctypes, os\nk = ctypes.CDLL(os.path.dirname(__file__) + '/libk.so')\n"
OVER_GFX90A = (*HOST_HIP, "--gpu", "gfx90a", "--level", "dispatch")


def wheel_of(folder, files, metadata="", tag=ANY_PYTHON):
    files = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
    return write_wheel(folder, "pkg", None, files, tag=tag, metadata=metadata)


def hip_library(folder, source, *flags, gpus=("gfx90a",)):
    return compile_library(folder / "libk.so", HIP + source, *flags, gpus=gpus).read_bytes()


def with_entry_points(text, **files):
    return {
        "pkg-1.0.dist-info/entry_points.txt": text,
        **{f"pkg/{name}.py": code for name, code in files.items()},
    }


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"pkg/__init__.py": "import ctypes; ctypes.CDLL('libk.so')"}, "importing pkg failed: OSError"),
        ({"pkg/__init__.py": "open(__path__[0] + '/table.json')"}, "FileNotFoundError"),
        ({"pkg/__init__.py": "import undeclared"}, "No module named 'undeclared'"),
        ({"pkg/__init__.py": "raise SystemExit(0)"}, "importing pkg exited with status 0"),
        ({"pkg/__init__.py": "import atexit, os; atexit.register(os.abort)"}, "exit was killed by SIGABRT"),
        ({"second.py": "def"}, "importing second failed: SyntaxError"),
        ({"space/inner/__init__.py": "1 / 0"}, "importing space.inner failed"),
        ({"amd/pkg.py": "1 / 0"}, "importing amd.pkg failed"),
        ({"compiled.pyc": "damaged"}, "importing compiled failed"),
        ({"hook.pth": "import pkg.gone"}, "hook.pth fails whenever Python starts"),
        (
            {"pkg/__init__.py": "import sys; sys.ready = 1", "zz.py": "import sys; sys.ready"},
            "importing zz failed",
        ),
        (with_entry_points("[console_scripts]\nmon = pkg.cli:main"), "No module named 'pkg.cli'"),
        (with_entry_points("[gui_scripts]\nmon = pkg.cli:main", cli="mian = 1"), "finding the command mon"),
        (with_entry_points("[console_scripts]\nmon = pkg.cli:main", cli="main = 1"), "main is no function"),
        (with_entry_points("[console_scripts]\nmon = other:main"), "No module named 'other'"),
        (with_entry_points("[pytest11]\nours = pkg.gone"), "finding the entry point ours"),
        ({"pkg-1.0.data/scripts/mon": "#!python\nfrom pkg.cli import main"}, "reading the command bin/mon"),
        ({"pkg-1.0.data/scripts/mon": "#!python\nprint 'old'"}, "SyntaxError"),
    ],
)
def test_what_a_user_could_not_import_fails(tmp_path, files, said):
    report = verify(wheel_of(tmp_path, files), status=3)
    assert said in report.check("imports")["summary"]


@pytest.mark.parametrize(
    "files",
    [
        {"pkg/__init__.py": "import argparse; argparse.ArgumentParser().parse_args()"},
        {"pkg/__init__.py": "import os; os.makedirs(os.path.expanduser('~/.cache/pkg'))"},
        {"pkg/__init__.py": "import ssl, sqlite3, tempfile; tempfile.TemporaryFile(dir='/tmp').read()"},
        {"pkg/__init__.py": "import subprocess; subprocess.run(['sh', '-c', 'true'], check=True)"},
        {"pkg/__main__.py": "1 / 0", "examples/run.py": "1 / 0", "pkg/unused.py": "1 / 0"},
        with_entry_points("[console_scripts]\nmon = pkg.cli:App.run", cli="class App: run = lambda: 1 / 0"),
        {"pkg-1.0.data/scripts/mon": "#!python\n'''Monitors.'''\nimport pkg\n1 / 0\nimport later"},
        with_entry_points("[backends]\nours = pkg:plugin", plugin=""),
        with_entry_points("[pytest11]\nours = pkg.plugin\n[other]\nany = a/b c", plugin="import its_host"),
    ],
)
def test_ordinary_packages_import(tmp_path, files):
    assert verify(wheel_of(tmp_path, files)).check("imports")["outcome"] == "passed"


def test_an_import_that_lacks_a_declared_requirement_is_not_run(tmp_path):
    wheel = wheel_of(tmp_path, {"pkg/__init__.py": "import absent_one"}, "Requires-Dist: absent-one\n")
    assert "has absent-one" in verify(wheel, "--level", "load", status=4).check("imports")["summary"]


def test_a_python_that_requires_python_rules_out_is_not_used(tmp_path):
    wheel = wheel_of(tmp_path, {"pkg/__init__.py": "type New = int"}, "Requires-Python: >=3.12\n")
    assert "needs Python >=3.12" in verify(wheel, "--level", "load", status=4).check("imports")["summary"]


@pytest.mark.parametrize(
    ("code", "requirement", "status"),
    [
        ("import amd.base, sys, subprocess; open(sys.prefix + '/share/base/table')", "base", 0),
        ("import amd.other", "base", 3),
        ("from amd.base import new", "base>=2", 4),
        ("raise ImportError('install Torch first')", "torch", 4),
    ],
)
def test_an_import_has_all_of_its_requirements_and_no_more(tmp_path, code, requirement, status):
    base = {"amd/base/__init__.py": b"", "base-1.0.data/data/share/base/table": b""}
    wheels = [
        write_wheel(tmp_path, name, None, files, tag="py3-none-any")
        for name, files in [("base", base), ("other", {"amd/other/__init__.py": b""})]
    ]
    python = uv_install(tmp_path / "venv", *wheels)
    wheel = wheel_of(tmp_path, {"pkg/__init__.py": code}, f"Requires-Dist: {requirement}\n")
    verify(wheel, "--level", "load", python=python, status=status)


def test_a_stack_overflow_names_its_function(tmp_path):
    source = """int deep(volatile int* p) { volatile int a[99]; a[0] = *p; return deep(a) + a[1]; }
        int n = 0, m = deep(&n);"""
    files = {"pkg/libdeep.so": shared_object(tmp_path, "libdeep.so", source)}
    assert "SIGSEGV in libdeep.so, in deep(" in verify(wheel_of(tmp_path, files), status=3).stderr


def test_a_command_may_be_for_an_extra(tmp_path):
    files = with_entry_points("[console_scripts]\nmon = pkg.cli:main [web]", cli="import webkit")
    wheel = wheel_of(tmp_path, files, "Provides-Extra: web\nRequires-Dist: webkit; extra == 'web'\n")
    assert "for those who have webkit" in verify(wheel, "--level", "load").check("imports")["summary"]


def test_a_stray_folder_takes_the_waiver_that_the_error_offers(tmp_path):
    wheel = wheel_of(tmp_path, {"tests/__init__.py": "import helpers"})
    (waiver,) = re.findall("`(waive_load: .*)`", verify(wheel, status=3).stderr)
    (tmp_path / "rockpack.yaml").write_text("verify:\n  " + waiver.replace("...", "only for developers"))
    assert "tests (only for developers)" in verify(wheel, cwd=tmp_path).check("libraries load")["summary"]


def test_a_library_that_crashes_at_exit_is_named(tmp_path):
    source = "int* volatile p; [[gnu::destructor]] static void farewell() { *p = 1; }"
    files = {f"pkg/lib{name}.so": shared_object(tmp_path, f"lib{name}.so", "") for name in "abd"}
    files["pkg/libc1.so"] = shared_object(tmp_path, "libc1.so", source)
    summary = verify(wheel_of(tmp_path, files), status=3).check("libraries load")["summary"]
    assert (
        summary
        == "after loading pkg/libc1.so, the process's exit was killed by SIGSEGV in libc1.so, in farewell()"
    )


def test_a_changed_floating_point_mode_is_reported(tmp_path):
    source = "[[gnu::constructor]] void fast() { __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040); }"
    report = verify(write_wheel(tmp_path, "pkg", compile_module(tmp_path, source, "1")))
    assert "warning: importing pkg changes the floating-point mode" in report.stderr
    assert "floating" not in verify(write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "1"))).stderr


@pytest.mark.parametrize("under", [list, without_landlock])
def test_an_import_lacks_the_hosts_rocm_and_the_build(tmp_path, under):
    (tmp_path / "build").mkdir()
    (tmp_path / "build/table").write_text("1")
    for code, named in [
        ("import ctypes; ctypes.CDLL('libroc' + 'rand.so.1')", "--exclude librocrand.so.1"),
        (f"open({str(tmp_path)!r} + '/build/table')", f"hidden from it: {tmp_path}/build/table"),
    ]:
        wheel = wheel_of(tmp_path, {"pkg/__init__.py": code})
        assert named in verify(wheel, under=under(), cwd=tmp_path, status=3).stderr


def test_a_program_is_started_and_not_run(tmp_path):
    source = f'#include <cstdio>\nint main() {{ fopen("{tmp_path}/ran", "w"); return 1; }}'
    files = {"pkg/tool": compile_program(tmp_path / "tool", source).read_bytes()}
    assert verify(wheel_of(tmp_path, files)).check("programs")["outcome"] == "passed"
    assert not (tmp_path / "ran").exists()


def test_a_command_whose_program_is_gone_fails(rockpack, tmp_path):
    compile_program(tmp_path / "tool", "int main() {}")
    write_config(tmp_path, packages=[{"name": "pkg", "version": "1", "files": {"tool": "bin/my tool"}}])
    rockpack("build", "--verify", "load")
    wheel = UnpackedWheel(only(tmp_path, "dist/*.whl"), tmp_path)
    with wheel.damaged(only(wheel.tree, "*/bin/my tool"), None):
        assert "/bin/my tool, which the wheel lacks" in verify(wheel.packed(), status=3).stderr


@pytest.mark.parametrize("data", [None, b"no library"])
def test_a_plugin_that_a_variable_names_has_to_be_there(rockpack, tmp_path, data):
    compile_program(tmp_path / "tool", "int main() {}")
    compile_library(tmp_path / "libgpu.so", "")
    files = {"tool": "bin/", "libgpu.so": "lib/backends/"}
    package = {
        "name": "pkg",
        "version": "1",
        "files": files,
        "environment": {"BACKEND": "lib/backends/libgpu.so"},
    }
    write_config(tmp_path, packages=[package])
    rockpack("build", "--verify", "load")
    wheel = UnpackedWheel(only(tmp_path, "dist/*.whl"), tmp_path)
    with wheel.damaged(only(wheel.tree, "**/libgpu.so"), data):
        assert "sets BACKEND to libgpu.so, and has no such library" in verify(wheel.packed(), status=3).stderr


def test_a_program_that_dies_before_main_fails(tmp_path):
    source = "#include <cstdlib>\n[[gnu::constructor]] void prepare() { abort(); }\nint main() {}"
    files = {"pkg/tool": compile_program(tmp_path / "tool", source).read_bytes()}
    summary = verify(wheel_of(tmp_path, files), status=3).check("programs")["summary"]
    assert summary.startswith("starting pkg/tool was killed by SIGABRT in tool, in prepare()")


def test_a_program_that_lacks_what_is_left_to_the_user_is_not_run(tmp_path):
    flags = library(tmp_path / "away", "libaway.so.1", "int away() { return 0; }")[:1]
    program = compile_program(tmp_path / "tool", "int away(); int main() { return away(); }", *flags)
    wheel = wheel_of(tmp_path, {"pkg/tool": program.read_bytes()})
    report = verify(wheel, "--exclude", "libaway.so.1", "--level", "load", status=4)
    assert "libaway.so.1 is left to the user" in report.check("programs")["summary"]


def test_an_import_that_fails_only_beside_a_gpu_fails_there_and_is_said_once(tmp_path):
    source = 'extern "C" int gpus() { int n = 0; hipGetDeviceCount(&n); return n; }'
    files = {
        "pkg/libk.so": hip_library(tmp_path, source, gpus=["gfx90a", "gfx1030"]),
        "pkg/__init__.py": LOADS_K + b"if k.gpus(): open('gemm.hsaco')",
    }
    wheel = wheel_of(tmp_path, files)
    words = [
        "--gpu",
        "gfx90a,gfx1030",
        "--runtime",
        "system",
        "--format",
        "wheel,conda",
        "--python",
        "/usr/bin/python3",
    ]
    said = run(ROCKPACK, "build", wheel, *words, cwd=tmp_path, status=3).stderr
    (error,) = re.findall("^error: .*", said, re.MULTILINE)
    assert error.startswith(
        "error: on the stand-in gfx90a and gfx1030, importing pkg failed: FileNotFoundError"
    )
    assert "dispatch failed, with the same error as above" in said

    (line,) = re.findall("^  rockpack run .*", said, re.MULTILINE)
    env = {"PATH": f"{ROCKPACK.parent}:{os.environ['PATH']}"}
    assert "gemm.hsaco" in run("sh", "-c", line, cwd=tmp_path, env=env, status=1).stderr


def test_imports_and_programs_are_tried_at_the_gpu_level(tmp_path):
    program = compile_program(tmp_path / "tool", HIP + "int main() { return 1; }", gpus=["gfx90a"])
    wheel = wheel_of(tmp_path, {"pkg/tool": program.read_bytes()})
    report = verify(wheel, *HOST_HIP, "--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", CPU_VERSION))
    for level in ["load", "dispatch", "gpu"]:
        assert report.outcomes(level).items() >= {"imports": "passed", "programs": "passed"}.items()
    assert (tmp_path / "log").read_text().count("dispatch rockpack_probe") == 3


@pytest.mark.parametrize("is_program", [False, True])
def test_a_library_that_takes_comgrs_calls_is_named(tmp_path, is_program):
    source = 'extern "C" void LLVMInitializeAMDGPUTargetInfo() { *(volatile int*)0 = 0; }'
    jit = library(tmp_path, "libjit.so", source)[0]
    flags = ["-Wl,--no-as-needed", jit, "-lamdhip64", "-lamd_comgr", "-Wl,-rpath,$ORIGIN"]
    files = {"pkg/libjit.so": jit.read_bytes()}
    if is_program:
        files["pkg/tool"] = compile_program(tmp_path / "tool", "int main() {}", *flags).read_bytes()
    wheel = write_wheel(
        tmp_path, "pkg", None if is_program else compile_module(tmp_path, "", "1", *flags), files
    )
    said = verify(wheel, *OVER_GFX90A, "--exclude", "libamd_comgr*", cwd=tmp_path, status=3).stderr
    assert "was killed by SIGSEGV in libjit.so, in LLVMInitializeAMDGPUTargetInfo" in said
    assert "called from libamd_comgr" in said

    (line,) = re.findall("^  rockpack run .*", said, re.MULTILINE)
    run("sh", "-c", line, cwd=tmp_path, env={"PATH": f"{ROCKPACK.parent}:{os.environ['PATH']}"}, status=139)


@pytest.mark.parametrize(
    "source",
    [
        "__managed__ int m = 1; __global__ void u() { m++; }",
        "static int n = [] { int c; if (hipGetDeviceCount(&c)) abort(); return c; }();",
    ],
)
def test_what_needs_a_gpu_to_load_is_judged_beside_one(tmp_path, source):
    files = {"pkg/libk.so": hip_library(tmp_path, source), "pkg/__init__.py": LOADS_K}
    report = verify(wheel_of(tmp_path, files), *OVER_GFX90A)
    assert "needs a GPU to load" in report.check("libraries load")["summary"]

    files["pkg/__init__.py"] += b"import gone"
    assert "'gone'" in verify(wheel_of(tmp_path, files), *OVER_GFX90A, status=3).check("imports")["summary"]


def test_an_import_that_checks_a_kernels_result_is_not_run_over_the_stand_in(tmp_path):
    source = """extern "C" int is_wrong() {
        float x = 1, *on_gpu;
        if (hipMalloc(&on_gpu, 4)) return 0;
        hipMemcpy(on_gpu, &x, 4, hipMemcpyDefault);
        k<<<1, 1>>>(on_gpu);
        hipMemcpy(&x, on_gpu, 4, hipMemcpyDefault);
        return x != 2; }"""
    files = {
        "pkg/libk.so": hip_library(tmp_path, source),
        "pkg/__init__.py": LOADS_K + b"assert not k.is_wrong()",
    }
    report = verify(wheel_of(tmp_path, files), *OVER_GFX90A, status=4)
    assert "does not compute" in report.check("imports", "dispatch")["summary"]

    files["pkg/__init__.py"] = LOADS_K + b"if k.is_wrong(): import gone"
    verify(wheel_of(tmp_path, files), *OVER_GFX90A, status=3)


def test_each_gpus_own_library_is_loaded_only_there(tmp_path):
    gpus = ["gfx90a", "gfx1030"]
    files = {f"pkg/libk_{gpu}.so": hip_library(tmp_path, "", gpus=[gpu]) for gpu in gpus}
    report = verify(wheel_of(tmp_path, files), *HOST_HIP, "--gpu", ",".join(gpus), "--level", "dispatch")
    assert report.check("kernels")["summary"] == "1 for each of gfx90a, gfx1030"


def plugin_files(folder):
    extra = library(folder / "away", "libextra.so.1", "int extra() { return 1; }")[0]
    return {
        "pkg/plugins/libx.so": shared_object(
            folder, "libx.so", "int extra(); int x() { return extra(); }", extra
        )
    }


@pytest.mark.parametrize("exclude", [(), ("--exclude", "libextra.so.1")])
def test_an_optional_plugin_is_skipped_alone(tmp_path, exclude):
    tag = "cp311-abi3-manylinux_2_36_x86_64"
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "1"), plugin_files(tmp_path), tag=tag)
    report = verify(wheel, *exclude, "--level", "load")
    assert "skipped" in report.check("imports" if exclude else "libraries load")["summary"]
    assert "libextra.so.1" in report.stderr


def test_a_plugin_is_not_optional_if_it_is_all_there_is_or_is_imported(tmp_path):
    tag = "cp311-abi3-manylinux_2_36_x86_64"
    files = plugin_files(tmp_path)
    verify(write_wheel(tmp_path, "pkg", None, files, tag=tag), status=3)
    files["pkg/__init__.py"] = b"import ctypes; ctypes.CDLL(__path__[0] + '/plugins/libx.so')"
    verify(write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "1"), files, tag=tag), status=3)


def test_a_waived_program_is_not_started(tmp_path):
    source = "#include <cstdlib>\n[[gnu::constructor]] void prepare() { abort(); }\nint main() {}"
    wheel = wheel_of(tmp_path, {"pkg/tool": compile_program(tmp_path / "tool", source).read_bytes()})
    write_config(tmp_path, verify={"waive_load": [{"library": "tool", "reason": "only under MPI"}]})
    assert "programs" not in verify(wheel, cwd=tmp_path).outcomes("load")
