"""`environment:` points variables into the installed package, and compiled-in paths are warned of."""

import pytest

from kit.clients import micromamba_install, pip_install
from kit.conda import write_files
from kit.programs import only, run
from kit.projects import bundled, planned_paths, write_config
from kit.sandbox import hiding
from kit.wheels import compile_module, compile_program, library, write_wheel

FORMATS = ["wheel", "conda"]
# Prints the file that a variable names, as the library starts.
READER = """
    #include <cstdlib>
    #include <fstream>
    #include <iostream>
    static const bool shown = [] {{
      const char* value = getenv("{variable}");
      std::ifstream file(value ? value + std::string("{file}") : "");
      std::string text = "nothing";
      if (file) text.assign(std::istreambuf_iterator<char>(file), {{}});
      return !!(std::cout << text << std::endl);
    }}();"""


def install(format, folder, name):
    if format == "wheel":
        return pip_install(folder / "env", only(folder, "dist/*.whl")).parent
    return micromamba_install(folder / "env", folder / "dist/conda", name) / "bin"


def linking(work, *link):
    return write_wheel(work, "pkg", compile_module(work, "", "7", "-Wl,--no-as-needed", *link))


@pytest.mark.parametrize("format", FORMATS)
def test_a_program_gets_its_variable_unless_the_user_set_it(rockpack, tmp_path, format):
    work = write_files(tmp_path / "work", {"share/words/hello": "packaged", "own/hello": "the user's"})
    compile_program(work / "bin/greet", READER.format(variable="WORDS", file="/hello") + "int main() {}")
    package = {"files": {"work/bin": "bin", "work/share": "share"}, "environment": {"WORDS": "share/words"}}
    write_config(tmp_path, {"name": "greet", **package}, formats=[format])
    rockpack("build")
    greet = install(format, tmp_path, "greet") / "greet"
    assert run(*hiding(work), greet).stdout == "packaged\n"
    assert run(greet, env={"WORDS": work / "own"}).stdout == "the user's\n"


@pytest.mark.parametrize("format", FORMATS)
def test_a_wheel_gets_files_and_sets_its_variable_only_when_it_is_imported(rockpack, tmp_path, format):
    work = write_files(tmp_path / "work", {"hello": "packaged"})
    module = compile_module(work, READER.format(variable="WORDS", file=""), "7")
    init = b"""'Its docstring.'
from __future__ import annotations
import os
SEEN = os.environ["WORDS"]
from . import _core"""
    wheel = write_wheel(work, "pkg", module, {"pkg/__init__.py": init})
    package = {
        "wheel": wheel,
        "files": {"work/hello": "pkg/words/"},
        "environment": {"WORDS": "pkg/words/hello"},
    }
    write_config(tmp_path, package, formats=[format])
    rockpack("build")
    python = [*hiding(work), install(format, tmp_path, "pkg") / "python", "-c"]
    shown = run(*python, "import pkg; print(open(pkg.SEEN).read(), pkg.__doc__)").stdout
    assert shown == "packaged\npackaged Its docstring.\n"
    untouched = (
        "import os, sys; print([n for n in [*os.environ, *sys.modules] if 'WORDS' in n or '_env_' in n])"
    )
    assert run(*python, untouched).stdout == "[]\n"
    assert run(*python, "import pkg; print(pkg.SEEN)", env={"WORDS": "mine"}).stdout == "nothing\nmine\n"


def test_a_child_of_another_package_gets_its_own_value(rockpack, tmp_path):
    source = (
        READER.format(variable="WORDS", file="")
        + "\n#include <unistd.h>\nint main(int n, char** a) { return n > 1 && execv(a[1], a + 1); }"
    )
    for name in ("one", "two"):
        compile_program(
            write_files(tmp_path / name, {f"share/{name}": name}) / f"bin/{name}",
            source,
        )
    packages = [
        {"name": name, "files": {f"{name}/": "."}, "environment": {"WORDS": f"share/{name}"}}
        for name in ("one", "two")
    ]
    write_config(tmp_path, *packages, formats=["conda"])
    rockpack("build")
    prefix = micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "one", "two")
    assert run(prefix / "bin/one", prefix / "bin/two").stdout == "one\ntwo\n"


@pytest.mark.parametrize(
    ("soname", "variable", "data"),
    [
        ("libMIOpen.so.1", "MIOPEN_SYSTEM_DB_PATH", "share/miopen/db/gfx90a68.db.txt"),
        ("libdrm_amdgpu.so.1", "AMDGPU_ASIC_ID_TABLE_PATHS", "share/libdrm/amdgpu.ids"),
    ],
)
@pytest.mark.parametrize("format", FORMATS)
def test_the_built_in_rules_lead_a_library_to_its_data(rockpack, tmp_path, format, soname, variable, data):
    work = write_files(tmp_path / "work", {data: "packaged"})
    folder, _, file = data.rpartition("/")
    source = (
        READER.format(variable=variable, file="/" + file)
        + f'auto compiled_in() {{ return "{work / folder}"; }}'
    )
    said = rockpack("build", linking(work, *library(work / "lib", soname, source)), "--format", format).stderr
    assert "is compiled into" not in said
    assert (
        run(*hiding(work), install(format, tmp_path, "pkg") / "python", "-c", "import pkg").stdout
        == "packaged\n"
    )


def test_a_libdrm_that_knows_no_variable_is_nothing_to_warn_of(rockpack, tmp_path):
    wheel = linking(tmp_path, "/usr/lib/x86_64-linux-gnu/libdrm_amdgpu.so.1")
    assert "share/libdrm/amdgpu.ids" in bundled(planned_paths(wheel))
    assert "warning" not in rockpack("build", wheel, "--dry-run").stderr


def test_a_path_under_usr_is_warned_of_only_if_files_were_taken_from_it(rockpack, tmp_path):
    source = """
        #include <cstdio>
        int main() { puts("/usr/share/common-licenses/MIT"); puts("/usr/share/zoneinfo"); }"""
    compile_program(tmp_path / "show", source)
    write_config(
        tmp_path, {"name": "show", "files": {"show": "bin/", "/usr/share/common-licenses": "share/texts"}}
    )
    said = rockpack("build", "--dry-run").stderr
    assert "the path /usr/share/common-licenses is compiled into" in said and "zoneinfo" not in said


@pytest.mark.parametrize(
    ("variables", "status", "complaint"),
    [
        ({"WORDS": "share/none"}, 1, "which is not in the package"),
        ({"WORDS": "/usr/share"}, 1, "WORDS"),
        ({"A=B": "bin"}, 2, "A=B"),
    ],
)
def test_a_variable_that_cannot_be_set_is_refused(rockpack, tmp_path, variables, status, complaint):
    compile_program(tmp_path / "show", "int main() {}")
    write_config(tmp_path, {"name": "show", "files": {"show": "bin/"}, "environment": variables})
    assert complaint in rockpack("build", status=status).stderr


@pytest.mark.parametrize(("header_major", "is_shipped"), [(7, True), (6, False)])
def test_hiprtc_gets_the_headers_of_its_own_release(rockpack, tmp_path, header_major, is_shipped):
    version = f"#define HIP_VERSION_MAJOR {header_major}\n#define HIP_VERSION_MINOR 0\n"
    work = write_files(tmp_path / "work", {"include/hip/hip_version.h": version})
    library(work / "lib", "libamd_comgr.so.3", "")
    source = """
        #include <cstdio>
        #include <cstdlib>
        extern "C" int hiprtcCompileProgram() { return puts(getenv("HIPRTC_COMPILE_OPTIONS_APPEND")); }"""
    link = library(work / "lib", "libhiprtc.so.7.0", source)
    module = compile_module(work, 'extern "C" int hiprtcCompileProgram();', "hiprtcCompileProgram()", *link)
    said = rockpack("build", write_wheel(work, "pkg", module)).stderr
    assert ("are of another release" not in said) == is_shipped

    python = pip_install(tmp_path / "env", only(tmp_path, "dist/*.whl"))
    options = run(
        python, "-c", "import pkg; pkg.probe()", env={"HIPRTC_COMPILE_OPTIONS_APPEND": "-O1"}
    ).stdout
    shipped = [header.parents[1] for header in tmp_path.glob("env/lib/**/hip/hip_version.h")]
    assert len(shipped) == is_shipped
    assert options.split() == ["-O1", *(f"-isystem{folder}" for folder in shipped)]
