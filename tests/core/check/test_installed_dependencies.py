"""A package's dependencies are found in the environment of --python, with the extras that it asks for."""

import pytest

from kit.clients import pip_install
from kit.conda import write_files
from kit.programs import only
from kit.projects import planned_paths
from kit.verifying import verify
from kit.wheels import compile_library, compile_module, write_wheel

REQUIREMENTS = {
    "a": ['b; extra == "x"', 'absent; extra == "y"', 'a[x]; extra == "all"'],
    "via": ["a[x]"],
    "both": ["a", "via"],
}


def requires(*requirements):
    return "".join(f"Requires-Dist: {each}\n" for each in requirements)


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    """`b` owns a library, and only an extra of `a` requires `b`."""
    folder = tmp_path_factory.mktemp("extras")
    library = compile_library(folder / "libb.so.1", "int seven() { return 7; }", "-Wl,-soname,libb.so.1")
    write_wheel(folder, "b", None, {"b/lib/libb.so.1": library.read_bytes()}, tag="py3-none-linux_x86_64")
    for name, requirements in REQUIREMENTS.items():
        write_wheel(folder, name, None, tag="py3-none-any", metadata=requires(*requirements))
    linked = compile_module(folder, "int seven();", "seven()", library, "-Wl,-rpath,$ORIGIN/../b/lib")
    (folder / "linked").write_bytes(linked)
    (folder / "plain").write_bytes(compile_module(folder, "", "7"))
    return folder


@pytest.fixture(scope="module")
def python(inputs):
    return pip_install(inputs / "env", "--no-deps", *inputs.glob("*.whl"))


@pytest.fixture
def linking(inputs, tmp_path):
    module = (inputs / "linked").read_bytes()
    return lambda *requirements: write_wheel(tmp_path, "top", module, metadata=requires(*requirements))


@pytest.fixture
def importing(inputs, tmp_path):
    module, init = (inputs / "plain").read_bytes(), {"top/__init__.py": b"import b\n"}
    return lambda *requirements: write_wheel(tmp_path, "top", module, init, metadata=requires(*requirements))


@pytest.mark.parametrize("requirements", ["b", "a[x]", "A[X]>=1", "a[all]", "via", "both", "a a[x]"])
def test_a_library_that_an_extra_brings_is_found(linking, python, requirements):
    report = verify(linking(*requirements.split()), "--level", "load", python=python)
    assert set(report.outcomes("static").values()) == {"passed"}
    assert report.outcomes("load")["imports"] == "passed"


def test_an_extra_that_nobody_asks_for_brings_nothing(linking, python):
    report = verify(linking("a"), "--level", "load", python=python, status=3)
    assert "libb.so.1" in report.stderr and "failed" in report.outcomes("static").values()


def test_a_build_leaves_the_extras_library_to_its_owner(rockpack, linking, python):
    wheel = linking("a[x]")
    assert not [path for path in planned_paths(wheel, "--python", python) if "libb" in path]
    rockpack("build", wheel, "--verify", "load", "--python", python)


def test_a_module_that_an_extra_brings_can_be_imported(rockpack, importing, python):
    rockpack("build", importing("a[x]"), "--verify", "load", "--python", python)
    refused = rockpack("build", importing("a"), "--verify", "load", "--python", python, status=3)
    assert "No module named 'b'" in refused.stderr


@pytest.mark.parametrize("requirement", ["b", "a[x]"])
@pytest.mark.parametrize("folder", ["b.egg-info", "b-1.0-py3.11.egg-info"])
def test_a_dependency_that_is_installed_as_an_egg_is_found(importing, inputs, tmp_path, folder, requirement):
    python = pip_install(tmp_path / "env", "--no-deps", only(inputs, "a-*.whl"))
    files = {
        "b/__init__.py": "",
        f"{folder}/PKG-INFO": "Metadata-Version: 1.1\nName: b\nVersion: 1.0\n",
        f"{folder}/top_level.txt": "b\n",
    }
    write_files(only(tmp_path, "env/lib/*/site-packages"), files)
    report = verify(importing(requirement), "--level", "load", python=python)
    assert report.outcomes("load")["imports"] == "passed"
