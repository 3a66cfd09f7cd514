"""`environment:` sets variables to paths or to fixed values, and compiled-in paths are warned of."""

import json
from pathlib import Path

import pytest

from kit.clients import micromamba_install, pip_install
from kit.conda import write_files
from kit.programs import PYTHON, only, run
from kit.projects import bundled, planned_paths, record_of, write_config
from kit.releases import statement_of
from kit.sandbox import hiding
from kit.wheels import compile_module, compile_program, library, unzip, write_wheel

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


VALUES = {"V_EMPTY": "", "V_NUMBER": 0, "V_ODD": " a 'b' \"c\" $d \\n %41 = []\né😀 ", "V_PATH": "bin"}
FIXED = {name: {"value": value} for name, value in VALUES.items()}
# Prints the variables as the file starts, each with a null character after it.
SHOWS = """
    #include <cstdio>
    #include <cstring>
    extern char** environ;
    static const bool shown = [] {
      for (char** each = environ; *each; ++each)
        if (!strncmp(*each, "V_", 2)) fwrite(*each, 1, strlen(*each) + 1, stdout);
      return !fflush(stdout);
    }();"""


def assert_sets_values(*command, env=None):
    """Also that the user's own value stays, even an empty one."""
    for own in ({}, {"V_NUMBER": "", "V_EMPTY": "mine"}):
        shown = run(*command, env=own | (env or {})).stdout.split("\0")[:-1]
        assert sorted(shown) == [f"{name}={value}" for name, value in (VALUES | own).items()]


@pytest.mark.parametrize("format", FORMATS)
def test_a_program_gets_fixed_values(rockpack, tmp_path, format):
    compile_program(tmp_path / "show", SHOWS + "int main() {}")
    write_config(
        tmp_path, {"name": "show", "files": {"show": "bin/"}, "environment": FIXED}, formats=[format]
    )
    rockpack("build")
    assert_sets_values(install(format, tmp_path, "show") / "show")


@pytest.mark.parametrize("format", FORMATS)
def test_python_code_gets_the_same_bytes_in_any_locale(rockpack, tmp_path, format):
    wheel = write_wheel(tmp_path, "pkg", None, tag="py3-none-any")
    write_config(tmp_path, {"wheel": wheel, "environment": FIXED}, formats=[format])
    rockpack("build")
    script = """import os, pkg
for name, value in os.environb.items():
    if name.startswith(b"V_"): os.write(1, name + b"=" + value + bytes(1))"""
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    assert_sets_values(install(format, tmp_path, "pkg") / "python", "-c", script, env=ascii_only)


@pytest.mark.parametrize("format", FORMATS)
def test_a_bundled_library_that_is_opened_directly_gets_its_rules_and_its_packages(
    rockpack, tmp_path, format
):
    wheel = linking(tmp_path / "work", *library(tmp_path / "work/lib", "libMIOpen.so.1", SHOWS))
    own = {name: FIXED[name] for name in ("V_NUMBER", "V_PATH")}
    rule = {"match": "libMIOpen.so*", "environment": FIXED | {"V_NUMBER": {"value": "overruled"}}}
    del rule["environment"]["V_PATH"]
    write_config(
        tmp_path, {"wheel": wheel, "environment": own}, formats=[format], rules={"libraries": [rule]}
    )
    rockpack("build")
    python = install(format, tmp_path, "pkg") / "python"
    opened = only(tmp_path / "env", "**/libMIOpen.so.1")
    assert_sets_values(*hiding(tmp_path / "work"), python, "-c", f"import ctypes; ctypes.CDLL('{opened}')")


def test_a_rule_keeps_its_paths_and_values_through_the_record(rockpack, publish, tmp_path):
    variables = {"A": {"value": ""}, "B": ["../share"], "C": {"value": "é\n"}}
    write_config(tmp_path, rules={"libraries": [{"match": "libx.so*", "environment": variables}]})
    rockpack("build", write_wheel(tmp_path, "pkg", None, tag="py3-none-any"))
    (tmp_path / "rockpack.yaml").unlink()
    publish("dist")
    signed = json.dumps(statement_of(only(tmp_path, "channel/**/*.sigstore.json").read_bytes()))
    assert record_of(tmp_path / "dist")["terms"]["added_rules"]["libraries"][0]["environment"] == variables
    assert json.dumps(variables) in signed


def test_a_fixed_value_is_added_to_the_users_list(rockpack, tmp_path):
    name = "HIPRTC_COMPILE_OPTIONS_APPEND"
    compile_program(
        tmp_path / "show", f'#include <cstdio>\n#include <cstdlib>\nint main() {{ puts(getenv("{name}")); }}'
    )
    write_config(
        tmp_path, {"name": "show", "files": {"show": "bin/"}, "environment": {name: {"value": "-DA"}}}
    )
    rockpack("build")
    show = install("wheel", tmp_path, "show") / "show"
    assert run(show, env={name: "-O1"}).stdout == "-O1 -DA\n"
    # Another package's item only begins like this one.
    assert run(show, env={name: "-DAB", f"_ROCKPACK_{name}": "-DAB"}).stdout == "-DA -DAB\n"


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


def test_a_package_with_variables_is_not_told_to_set_them(rockpack, tmp_path):
    prefix = write_files(tmp_path / "install", {"share/show/text": "packaged"})
    compile_program(prefix / "bin/show", f'#include <cstdio>\nint main() {{ puts("{prefix}/share/show"); }}')
    package = {"name": "show", "files": {"install/": "."}}
    write_config(tmp_path, package)
    assert "set it under `environment:`" in rockpack("build", "--dry-run").stderr
    write_config(tmp_path, {**package, "environment": {"SHOW_DATA": "share/show"}})
    assert "does no harm if a variable" in rockpack("build", "--dry-run").stderr


@pytest.mark.parametrize(
    ("variables", "status", "complaint"),
    [
        ({"WORDS": "share/none"}, 1, "which is not in the package"),
        ({"WORDS": "/usr/share"}, 1, "WORDS"),
        ({"A=B": "bin"}, 2, "A=B"),
        ({"WORDS": "0"}, 1, "write {value: TEXT}"),
        ({"WORDS": {}}, 2, "'value' is missing"),
        ({"WORDS": {"value": ["a"]}}, 2, "and found a list"),
        ({"WORDS": {"value": "a\0b"}}, 2, "not UTF-8 text"),
        ({"WORDS": {"value": "a" * 9000}}, 1, "the limit is"),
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


@pytest.mark.parametrize("resources", ["lib/llvm/lib/clang/{}", "llvm/lib/clang/{}", "lib/clang/{}"])
@pytest.mark.parametrize(
    ("llvm", "taken"), [("libLLVM.so.19.1", 19), ("libLLVM-19.so", 19), ("libz3.so.4", 22)]
)
def test_hiprtc_gets_the_headers_of_its_clang(rockpack, tmp_path, resources, llvm, taken):
    names = ["stddef.h", "__stddef_null.h", "avx512fintrin.h"]
    headers = {
        f"{resources.format(major)}/include/{name}": str(major) for major in (9, 19, 22) for name in names
    }
    work = write_files(tmp_path / "work", headers)
    library(work / "lib", "libamd_comgr.so.3", "", "-Wl,--no-as-needed", *library(work / "lib", llvm, ""))
    source = """
        #include <cstdio>
        #include <cstdlib>
        extern "C" int hiprtcCompileProgram() { return puts(getenv("HIPRTC_COMPILE_OPTIONS_APPEND")); }"""
    link = library(work / "lib", "libhiprtc.so.7", source)
    module = compile_module(work, 'extern "C" int hiprtcCompileProgram();', "hiprtcCompileProgram()", *link)
    rockpack("build", write_wheel(work, "pkg", module), "--verify", "static")
    site = unzip(only(tmp_path, "dist/*.whl"), tmp_path / "site")
    option = run(PYTHON, "-c", "import pkg; pkg.probe()", cwd=site).stdout.strip()
    shipped = {path.name: path.read_text() for path in Path(option.removeprefix("-idirafter")).iterdir()}
    assert shipped == dict.fromkeys(names[:2], str(taken))
