"""An extension does not repeat the excludes and waivers that its dependency was built with."""

import pytest

from kit.clients import pip_install
from kit.programs import only
from kit.projects import bundled, planned_paths, record_of, write_config
from kit.verifying import Report, verify
from kit.wheels import KERNEL, compile_module, library, write_wheel

OPENS_NUMA = '#include <dlfcn.h>\nstatic void* numa = dlopen("libnuma.so.1", RTLD_NOW);'
IMPORTS_BASE = {"ext/__init__.py": b"import base\nfrom ._core import probe\n"}


def installed_base(rockpack, work, files, *flags, **keys):
    """Builds the dependency with those keys in its config, and returns a Python that has it."""
    folder = work / "base"
    write_config(folder, {"wheel": write_wheel(folder, "base", None, files)}, **keys)
    rockpack("build", *flags, cwd=folder)
    return pip_install(work / "env", only(folder, "dist/*.whl"))


def extension(work, declarations, expression, *link, gpus=()):
    module = compile_module(work, declarations, expression, "-Wl,--no-as-needed", *link, gpus=gpus)
    return write_wheel(work, "ext", module, IMPORTS_BASE, metadata="Requires-Dist: base\n")


def loading(*names):
    lines = [f"ctypes.CDLL(__path__[0] + '/{name}')" for name in names]
    return {"base/__init__.py": "\n".join(["import ctypes", *lines]).encode()}


@pytest.mark.parametrize("language", ["native", "Python"])
def test_what_the_dependency_opens_on_the_host_is_its_own_affair(rockpack, tmp_path, language):
    files = {"base/__init__.py": b"import ctypes\nctypes.CDLL('libnuma.so.1')\n"}
    if language == "native":
        opener = library(tmp_path, "libbase.so", OPENS_NUMA)[0]
        files = loading("libbase.so") | {"base/libbase.so": opener.read_bytes()}
    python = installed_base(rockpack, tmp_path, files, exclude=["libnuma.so.1"])
    rockpack("build", extension(tmp_path, "", "7"), "--python", python)
    said = rockpack("build", extension(tmp_path, OPENS_NUMA, "!numa"), "--python", python, status=3).stderr
    assert "libnuma.so.1 was loaded from this machine" in said


def test_a_mention_in_the_dependency_does_not_excuse_a_name_that_is_put_together(rockpack, tmp_path):
    python = installed_base(
        rockpack, tmp_path, {"base/unused.py": b"import ctypes\nctypes.CDLL('libnuma.so.1')"}
    )
    files = {"ext/__init__.py": b"import base, ctypes\nctypes.CDLL('lib%s.so.%d' % ('numa', 1))"}
    wheel = write_wheel(tmp_path, "ext", None, files, metadata="Requires-Dist: base\n")
    assert (
        "libnuma.so.1 was loaded from this" in rockpack("build", wheel, "--python", python, status=3).stderr
    )


def test_a_library_that_the_dependency_leaves_to_the_user_is_not_bundled(rockpack, tmp_path):
    inner = library(tmp_path, "libinner.so", "", "-Wl,--no-as-needed", "-l:libnuma.so.1")
    outer = library(tmp_path, "libbase.so", "", "-Wl,--no-as-needed", *inner)[0]
    files = loading("libbase.so") | {"base/libbase.so": outer.read_bytes()}
    python = installed_base(rockpack, tmp_path, files, exclude=["libnuma.so.1"])
    base = only(tmp_path, "env/lib/*/site-packages/base/libbase.so")
    wheel = extension(tmp_path, "", "7", base, "-l:libnuma.so.1")
    said = rockpack("build", wheel, "--python", python).stderr
    assert record_of(tmp_path / "dist")["externals"] == [
        {"name": "libnuma.so.1", "reason": "left out by base"}
    ]
    assert "libnuma.so.1, for _core.abi3.so" in said
    assert "lib/libnuma.so.1" in bundled(
        planned_paths(wheel, "--python", python, "--include", "libnuma.so.1")
    )


def test_a_call_that_only_the_dependency_makes_is_not_repeated(rockpack, tmp_path):
    broken = library(
        tmp_path,
        "librocrand.so.1",
        '#include <cstdlib>\nextern "C" int rocrand_create_generator() { abort(); }',
    )
    user = library(tmp_path, "libbase.so", "", "-Wl,--no-as-needed", *broken)[0]
    files = loading("libbase.so") | {"base/libbase.so": user.read_bytes()}
    python = installed_base(rockpack, tmp_path, files, "--verify", "load")
    words = ["--python", python, "--exclude", "libamdhip64.so*", "--gpu", "gfx90a", "--verify", "dispatch"]
    rockpack("build", extension(tmp_path, KERNEL, "launch()", gpus=["gfx90a"]), *words)
    report = verify(only(tmp_path, "dist/*.whl"), "--level", "dispatch", "-v", python=python)
    assert "call: rocrand" not in report.outcomes("dispatch")

    own_use = only(tmp_path, "env/lib/*/site-packages/base.libs/lib/librocrand.so.1")
    said = rockpack(
        "build",
        extension(tmp_path, KERNEL, "launch()", f"-Wl,{own_use}", gpus=["gfx90a"]),
        *words,
        status=(3, 4),
    )
    assert "librocrand.so.1" in said.stderr


def test_a_second_runtime_that_the_extension_takes_from_the_dependency_fails(rockpack, tmp_path):
    old, new = (library(tmp_path, f"libamd_comgr.so.{major}", "")[0] for major in (2, 3))
    user = library(tmp_path, "libbase.so", "", "-Wl,--no-as-needed", new)[0]
    files = loading("libbase.so") | {f"base/{file.name}": file.read_bytes() for file in (old, new, user)}
    waiver = {"check": "one runtime", "file": "libamd_comgr.so.2", "reason": "no process loads both"}
    python = installed_base(rockpack, tmp_path, files, verify={"waive_static": [waiver]})
    wheel = extension(tmp_path, "", "7", only(tmp_path, "env/lib/*/site-packages/base/libamd_comgr.so.2"))
    assert "comgr is mapped twice" in rockpack("build", wheel, "--python", python, status=3).stderr


def test_two_runtimes_that_the_dependency_accepts_need_no_second_waiver(rockpack, tmp_path):
    links = [flag for major in (2, 3) for flag in library(tmp_path, f"libamd_comgr.so.{major}", "")]
    user = library(tmp_path, "libbase.so", "", "-Wl,--no-as-needed", *links)[0]
    files = loading("libbase.so") | {"base/libbase.so": user.read_bytes()}
    waiver = {"check": "one runtime", "file": "libamd_comgr.so.2", "reason": "they share nothing"}
    python = installed_base(rockpack, tmp_path, files, verify={"waive_static": [waiver]})
    base = only(tmp_path, "env/lib/*/site-packages/base/libbase.so")
    rockpack("build", extension(tmp_path, "", "7", base), "--python", python)
    report = Report(rockpack("verify", "dist", "--python", python, "--level", "load", "--json"))
    assert report.check("mappings")["outcome"] == report.check("one runtime")["outcome"] == "passed"
