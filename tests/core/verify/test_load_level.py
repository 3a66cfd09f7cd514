"""The load level, on packages that no rockpack has touched."""

import shutil

import pytest

from kit.cases import case
from kit.clients import environment, make_venv, pip_install
from kit.programs import PYTHON, only, run
from kit.sandbox import probe, without_rocm
from kit.verifying import (
    build,
    processes_with,
    shared_object,
    stored_evidence,
    verify,
    write_config,
)
from kit.wheels import PYTHON_FLAGS, compile_module, compile_program, library, write_wheel

ORIGIN = ("-Wl,--disable-new-dtags", "-Wl,-rpath,$ORIGIN")


def on_load(statements):
    return f"""
        #include <dlfcn.h>
        #include <unistd.h>
        #include <cstdio>
        #include <cstdlib>
        __attribute__((constructor)) static void start() {{ {statements} }}"""


def arm_library(folder):
    run(
        "aarch64-linux-gnu-g++", "-shared", "-nostdlib", "-xc++", "-", "-o", folder / "arm.so", stdin="int x;"
    )
    return (folder / "arm.so").read_bytes()


def library_wheel(folder, files, module=None, **options):
    return write_wheel(
        folder, "pkg", module, {f"pkg/{name}": data for name, data in files.items()}, **options
    )


def test_a_sound_wheel_passes_and_is_left_alone(tmp_path):
    wheel = shutil.copy(case("cpu_only"), tmp_path)
    (tmp_path / "tmp").mkdir()
    report = verify(wheel, "--level", "load", env={"TMPDIR": tmp_path / "tmp"})
    assert report.outcomes("load") == {"libraries load": "passed", "imports": "passed", "mappings": "passed"}
    assert set(report.outcomes("static").values()) == {"passed"}
    assert sorted(path.name for path in tmp_path.rglob("*")) == [case("cpu_only").name, "tmp"]


def test_aborts_names_the_signal_and_goes_to_broken(rockpack, tmp_path):
    result = rockpack("build", case("aborts"), "--python", PYTHON, status=3)
    assert "importing aborts was killed by SIGABRT in _core.abi3.so, in boom()" in result.stderr
    assert only(tmp_path, "dist/broken/*.whl") and not list(tmp_path.glob("dist/*.whl"))


def test_hangs_times_out_and_leaves_no_process(rockpack, tmp_path):
    scratch = tmp_path / "scratch-of-hangs"
    scratch.mkdir()
    result = rockpack(
        "build", case("hangs"), "--timeout", 3, "--python", PYTHON, status=3, env={"TMPDIR": scratch}
    )
    assert "importing hangs timed out" in result.stderr
    assert "timed_out" in [check["outcome"] for check in stored_evidence(tmp_path / "dist")[-1]["checks"]]
    assert processes_with(str(scratch)) == []


def test_opens_host_library_is_named_and_fixed_by_include(rockpack, tmp_path):
    result = rockpack("build", case("opens_host_library"), "--python", PYTHON, status=3)
    assert "--include libnuma.so.1" in result.stderr
    rockpack(
        "build", case("opens_host_library"), "--include", "libnuma.so.1", "--verify", "load", "-o", "fixed"
    )
    python = pip_install(tmp_path / "venv", only(tmp_path, "fixed/*.whl"))
    assert probe(python, "opens_host_library", *without_rocm()) == 7


def test_a_declared_external_may_come_from_the_host():
    verify(case("opens_host_library"), "--level", "load", status=3)
    verify(case("opens_host_library"), "--level", "load", "--exclude", "libnuma.so*")


def test_an_external_that_this_machine_lacks_is_not_run(tmp_path):
    shared_object(tmp_path, "libtheirs.so.1", 'extern "C" int theirs() { return 7; }')
    module = compile_module(tmp_path, 'extern "C" int theirs();', "theirs()", tmp_path / "libtheirs.so.1")
    arguments = (library_wheel(tmp_path, {}, module), "--level", "load", "--exclude", "libtheirs.so.1")
    assert "this machine lacks it" in verify(*arguments, status=4).check("imports")["summary"]
    verify(*arguments, env={"LD_LIBRARY_PATH": tmp_path})


@pytest.mark.unsanitized
def test_what_the_launcher_preloads_is_allowed_and_our_own_preload_is_dropped(tmp_path):
    shared_object(tmp_path, "libextra.so", on_load('if (getenv("ROCKPACK_PREFIX")) puts("preloaded");'))
    preload = f"LD_PRELOAD={tmp_path}/libextra.so"
    words = (case("cpu_only"), "--level", "load", "--evidence", tmp_path / "evidence")
    assert verify(*words, under=["env", preload]).check("imports")["log"] == ""
    log = verify(*words, "--launcher", f"env {preload}").check("imports")["log"]
    assert (tmp_path / "evidence" / log).read_text() == "preloaded\n"


def test_a_launcher_that_starts_nothing_is_no_fault_of_the_package(tmp_path):
    dist = build(tmp_path, case("cpu_only"))
    assert "before any check began" in verify(dist, "--launcher", "false", status=1).stderr
    assert "cannot find the launcher" in verify(dist, "--launcher", "no-such-launcher", status=2).stderr
    assert only(dist, "*.whl")


def test_binding_is_immediate(tmp_path):
    """The static checks take a name that begins with Py for the interpreter's."""
    source = 'extern "C" void PyNothing_Here(); void never_called() { PyNothing_Here(); }'
    wheel = library_wheel(tmp_path, {"liblazy.so": shared_object(tmp_path, "liblazy.so", source)})
    assert "undefined symbol: PyNothing_Here" in verify(wheel, "--level", "load", status=3).stderr


def test_an_allowed_symbol_does_not_fail_the_load(tmp_path):
    source = 'extern "C" void host_hook(); void never_called() { host_hook(); }'
    wheel = library_wheel(tmp_path, {"libhook.so": shared_object(tmp_path, "libhook.so", source)})
    write_config(
        tmp_path, verify={"allow_symbols": [{"symbol": "host_*", "reason": "the host program has it"}]}
    )
    assert verify(wheel, "--level", "load", cwd=tmp_path).outcomes("load")["libraries load"] == "passed"


@pytest.mark.parametrize("name", ["libamdhip64.so.5", "libhsa-runtime64.so.1", "libamd_comgr.so.2"])
def test_a_runtime_that_is_mapped_twice(tmp_path, name):
    """The second copy is the host's, which only shows in memory."""
    opener = on_load(f'dlopen("/usr/lib/x86_64-linux-gnu/{name}", RTLD_NOW);')
    files = {name: shared_object(tmp_path, name, opener)}
    report = verify(library_wheel(tmp_path, files), "--level", "load", "--exclude", "libamd_comgr*", status=3)
    assert "is mapped twice" in report.check("mappings")["summary"]


def test_libraries_that_count_on_a_parent_raise_no_alarm(tmp_path):
    files = {"deep/libleaf.so": shared_object(tmp_path, "libleaf.so", "int leaf() { return 7; }")}
    # It has no RPATH, and takes one symbol from the library that needs it.
    child = "int leaf(); int parent(); int child() { return leaf() + parent(); }"
    files["deep/libchild.so"] = shared_object(tmp_path, "libchild.so", child, tmp_path / "libleaf.so")
    parent = "int child(); int parent() { return 0; } int use() { return child(); }"
    flags = (tmp_path / "libchild.so", "-Wl,--disable-new-dtags", "-Wl,-rpath,$ORIGIN/deep")
    files["libparent.so"] = shared_object(tmp_path, "libparent.so", parent, *flags)
    # Only a program loads this one.
    files["libofmain.so"] = shared_object(
        tmp_path, "libofmain.so", "extern int hook; int f() { return hook; }"
    )
    program = "int hook; int f(); int main() { return f(); }"
    files["tool"] = compile_program(
        tmp_path / "tool", program, tmp_path / "libofmain.so", *ORIGIN
    ).read_bytes()
    files["libscript.so"] = b"INPUT(libparent.so)\n"
    files["cross/libarm.so"] = arm_library(tmp_path)
    report = verify(library_wheel(tmp_path, files), "--level", "load")
    assert report.check("libraries load")["summary"] == "4 in all"


def test_libraries_that_cannot_share_a_process_pass_apart(tmp_path):
    jealous = on_load('if (getenv("TAKEN")) abort(); setenv("TAKEN", "1", 1);')
    files = {name: shared_object(tmp_path, name, jealous) for name in ("liba.so", "libb.so", "libc2.so")}
    verify(library_wheel(tmp_path, files), "--level", "load")


def test_many_libraries_share_one_start_of_their_runtime(tmp_path):
    starts = tmp_path / "starts"
    counter = (
        on_load(f'FILE* log = fopen("{starts}", "a"); fputs("x", log); fclose(log);')
        + "int base() { return 1; }"
    )
    files = {"libbase.so": shared_object(tmp_path, "libbase.so", counter)}
    user = shared_object(
        tmp_path, "op.so", "int base(); int op() { return base(); }", tmp_path / "libbase.so", *ORIGIN
    )
    files |= {f"op{i}.so": user for i in range(300)}
    assert (
        verify(library_wheel(tmp_path, files), "--level", "load").check("libraries load")["summary"]
        == "301 in all"
    )
    assert starts.read_text() == "x"


def test_a_package_for_another_architecture_is_not_run(tmp_path):
    wheel = library_wheel(tmp_path, {"libarm.so": arm_library(tmp_path)}, tag="py3-none-linux_aarch64")
    assert "it is for aarch64" in verify(wheel, "--level", "load", status=4).stderr


def test_a_machine_that_is_older_than_the_tag_is_no_fault_of_the_package(tmp_path):
    (tmp_path / "versions").write_text("GLIBC_2.39 { global: *; };")
    newer = 'extern "C" int of_the_future() { return 1; }'
    shared_object(tmp_path, "libm.so.6", newer, "-nostdlib", f"-Wl,--version-script={tmp_path}/versions")
    source = 'extern "C" int of_the_future(); int f() { return of_the_future(); }'
    files = {"libnew.so": shared_object(tmp_path, "libnew.so", source, tmp_path / "libm.so.6")}
    wheel = library_wheel(tmp_path, files, tag="py3-none-manylinux_2_39_x86_64")
    assert "this machine's libm.so.6 is too old" in verify(wheel, "--level", "load", status=4).stderr


def test_with_no_matching_python_imports_are_not_run(tmp_path):
    wheel = library_wheel(tmp_path, {}, compile_module(tmp_path, "", "7"), tag="cp399-abi3-linux_x86_64")
    assert "Python >=3.99" in verify(wheel, "--level", "load", status=4).check("imports")["summary"]
    report = verify(case("cpu_only"), python=None, env={"PATH": tmp_path})
    assert report.outcomes("load")["imports"] == "not_run"
    assert "imports not run: no Python >=3.11 is on PATH" in report.stderr


def test_the_first_matching_python_on_path_is_taken(tmp_path):
    (tmp_path / "shims").mkdir()
    (tmp_path / "shims/python3").write_text("#!/bin/sh\nexit 127\n")
    (tmp_path / "shims/python3").chmod(0o755)
    wheel = library_wheel(tmp_path, {}, compile_module(tmp_path, "", "7"), tag="cp311-cp311-linux_x86_64")
    path = f"{tmp_path}/shims:{environment('clients')}/bin:/usr/bin"
    assert "Python 3.11" in verify(wheel, python=None, env={"PATH": path}).check("imports")["summary"]
    assert (
        "Python 3.12" in verify(case("cpu_only"), python=None, env={"PATH": path}).check("imports")["summary"]
    )


def test_a_dependency_comes_from_the_python_environment_through_its_rpath(tmp_path):
    core = shared_object(tmp_path, "libframe.so", 'extern "C" int frame() { return 7; }')
    python = pip_install(
        tmp_path / "venv", write_wheel(tmp_path, "frame", None, {"frame/lib/libframe.so": core})
    )
    flags = (tmp_path / "libframe.so", "-Wl,-rpath,$ORIGIN/../frame/lib")
    module = compile_module(tmp_path, 'extern "C" int frame();', "frame()", *flags)
    wheel = library_wheel(tmp_path, {}, module, metadata="Requires-Dist: frame\n")
    before = sorted((tmp_path / "venv").rglob("*"))
    assert verify(wheel, "--level", "load", python=python).outcomes("load")["imports"] == "passed"
    assert sorted((tmp_path / "venv").rglob("*")) == before


def test_a_missing_module_is_the_machines_fault_only_if_it_is_required(tmp_path):
    module = compile_module(tmp_path, "", "7")
    files = {"__init__.py": b"import frame\n"}
    python = make_venv(tmp_path / "venv")
    required = library_wheel(tmp_path, files, module, metadata="Requires-Dist: frame\n")
    assert "that has frame" in verify(required, "--level", "load", python=python, status=4).stderr
    assert (
        "No module named 'frame'"
        in verify(library_wheel(tmp_path, files, module), python=python, status=3).stderr
    )
    own = library_wheel(
        tmp_path, {"__init__.py": b"import pkg.gone\n"}, module, metadata="Requires-Dist: frame\n"
    )
    assert "No module named 'pkg.gone'" in verify(own, python=python, status=3).stderr


def test_a_module_that_does_not_import_fails_unless_it_is_for_an_extra(tmp_path):
    module = compile_module(tmp_path, "", "7")
    python = make_venv(tmp_path / "venv")
    files = {"extra/__init__.py": b"import frame\n", "extra/_core.abi3.so": module}
    undeclared = library_wheel(tmp_path, files, module)
    assert "importing pkg.extra._core failed" in verify(undeclared, python=python, status=3).stderr
    extra = "Provides-Extra: plots\nRequires-Dist: pyframe; extra == 'plots'\n"
    report = verify(library_wheel(tmp_path, files, module, metadata=extra), "--level", "load", python=python)
    assert "pkg.extra._core was only loaded" in report.check("imports")["summary"]


def test_an_extra_is_known_by_its_files_and_through_the_packages_own_advice(tmp_path):
    module = compile_module(tmp_path, "", "7")
    python = pip_install(tmp_path / "venv", write_wheel(tmp_path, "vision", None, {"cv2/__init__.py": b""}))
    advice = b"try:\n import cv2\nexcept ImportError as error:\n raise ImportError('get pkg[v]') from error\n"
    files = {"extra/__init__.py": advice, "extra/_core.abi3.so": module}
    wheel = library_wheel(tmp_path, files, module, metadata="Requires-Dist: vision; extra == 'v'\n")
    assert "only loaded" in verify(wheel, "--level", "load", python=python).check("imports")["summary"]


def test_a_module_with_another_modules_function_fails(tmp_path):
    module = compile_module(tmp_path, "", "7")
    wheel = library_wheel(tmp_path, {"_other.abi3.so": module}, module)
    assert "PyInit__other" in verify(wheel, status=3).stderr


def test_a_module_that_has_no_name_is_imported_through_its_package(tmp_path):
    finds_it = b"import sys\nsys.path.append(__path__[0] + '/rocm-5.2')\nfrom _core import %s\n"
    for name, status in [(b"probe", 0), (b"gone", 3)]:
        files = {
            "pkg/__init__.py": finds_it % name,
            "pkg/rocm-5.2/_core.abi3.so": compile_module(tmp_path, "", "7"),
        }
        verify(write_wheel(tmp_path, "pkg", None, files), "--level", "load", status=status)


def test_it_needs_no_root(tmp_path):
    nobody = ["bwrap", "--dev-bind", "/", "/", "--unshare-user", "--uid", "65534", "--cap-drop", "ALL"]
    assert verify(case("cpu_only"), "--level", "load", under=nobody).outcomes("load")["imports"] == "passed"


IMPORTS_API = """
#include <Python.h>
static PyObject* probe(PyObject*, PyObject*) { return PyLong_FromLong(7); }
static PyMethodDef methods[] = {{"probe", probe, METH_NOARGS, nullptr}, {}};
static int start(PyObject* module) {
  return PyImport_ImportModule("pkg.api") ? PyModule_AddFunctions(module, methods) : -1;
}
static PyModuleDef_Slot slots[] = {{Py_mod_exec, (void*)start}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_impl", nullptr, 0, nullptr, slots};
PyMODINIT_FUNC PyInit__impl() { return PyModuleDef_Init(&definition); }
"""


@pytest.mark.parametrize(
    ("api", "works"),
    [
        ("from ._impl import probe", True),
        ("import pkg._impl as impl; probe = impl.probe", True),
        ("from .inner import probe", True),
        ("from ._impl import probe, absent", False),
    ],
)
def test_a_module_in_an_import_cycle_passes_if_users_can_import_it(tmp_path, api, works):
    files = {
        "_impl.abi3.so": shared_object(tmp_path, "_impl.abi3.so", IMPORTS_API, *PYTHON_FLAGS),
        "api.py": api.encode(),
        "inner.py": b"from ._impl import probe",
    }
    wheel = library_wheel(tmp_path, files)
    python = pip_install(tmp_path / "venv", wheel)
    assert "partially initialized" in run(python, "-c", "import pkg._impl", status=1).stderr
    run(python, "-c", "import pkg.api; assert pkg.api.probe() == 7", status=0 if works else 1)
    report = verify(wheel, "--level", "load", status=0 if works else 3)
    assert report.outcomes("load")["imports"] == ("passed" if works else "failed")


@pytest.mark.parametrize("external", ["librocrand.so.1", "libmpi.so.40"])
@pytest.mark.parametrize(("opener", "status"), [("external", 0), ("module", 3)])
def test_what_a_library_of_the_host_opens_is_the_hosts(tmp_path, external, opener, status):
    sources = {opener: '#include <dlfcn.h>\nstatic void* numa = dlopen("libnuma.so.1", RTLD_NOW);'}
    link = library(tmp_path / "host", external, sources.get("external", ""))
    module = compile_module(tmp_path, sources.get("module", ""), "7", "-Wl,--no-as-needed", link[0])
    words = [write_wheel(tmp_path, "pkg", module), "--exclude", external, "--level", "load"]
    said = verify(*words, env={"LD_LIBRARY_PATH": tmp_path / "host"}, status=status).stderr
    assert ("libnuma.so.1 was loaded from this machine" in said) == (status == 3)
