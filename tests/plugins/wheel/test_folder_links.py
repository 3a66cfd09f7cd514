"""A symlink to a folder in a wheel: what lies below it works under both names, and no library is copied."""

import shutil
import zipfile

import pytest

from kit.clients import pip_install
from kit.conda import write_files
from kit.programs import ROCKPACK, only, run
from kit.projects import write_config
from kit.wheels import compile_library, compile_module, compile_program, write_wheel

COUNTER = 'extern "C" int next() { static int calls; return ++calls; }'
USER = 'extern "C" int next();\nint main() { return 6 + next(); }'
LINKS = {
    "lib64": "lib",
    "headers": "include",
    "include/count": ".",
    "share/deep/libs": "../../lib64",
    "share/deep/tools": "../../libexec",
    "top": "share/deep",
    "lib/plugins": "../libexec/plugins",
}
LIBRARY_FOLDERS = ["lib", "lib64", "share/deep/libs", "top/libs"]
CONFIG = """
get_filename_component(root "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)
add_library(count SHARED IMPORTED)
set_target_properties(count PROPERTIES IMPORTED_LOCATION "${root}/libcount.so.1")
"""
PROJECT = """
cmake_minimum_required(VERSION 3.20)
project(user CXX)
find_package(count REQUIRED)
add_executable(user user.cc)
target_link_libraries(user count)
"""
LAYOUTS = {
    "alone": [{"name": "count"}],
    "links beside the libraries": [
        {"name": "count", "omit": ["include*", "headers", "lib/*.so", "lib/cmake", "lib/*.pc"]},
        {"name": "count-devel", "omit": ["lib/*.so.*", "libexec", "lib64", "share", "top", "lib/plugins"]},
    ],
    "links into a sibling": [
        {
            "name": "count",
            "omit": ["include*", "headers", "lib/*.so", "lib/cmake", "lib/*.pc", "lib64", "share", "top"],
        },
        {"name": "count-devel", "omit": ["lib/*.so.*", "libexec", "lib/plugins"]},
    ],
}


@pytest.fixture(scope="module", params=LAYOUTS)
def tree(request, tmp_path_factory):
    work = tmp_path_factory.mktemp("links")
    prefix = work / "prefix"
    real = compile_library(prefix / "lib/libcount.so.1.0", COUNTER, "-Wl,-soname,libcount.so.1")
    (prefix / "lib/libcount.so.1").symlink_to(real.name)
    (prefix / "lib/libcount.so").symlink_to("libcount.so.1")
    compile_library(prefix / "libexec/plugins/plugin.so", COUNTER.replace("next", "own"))
    compile_program(prefix / "libexec/tool", USER, real, f"-Wl,-rpath,{prefix}/lib64")
    description = f"Name: count\nDescription: c\nVersion: 1\nLibs: -L{prefix}/lib -lcount\n"
    files = {"include/count.h": "int next();\n", "lib/cmake/count-config.cmake": CONFIG}
    write_files(prefix, files | {"lib/count.pc": description})
    for link, target in LINKS.items():
        (prefix / link).parent.mkdir(parents=True, exist_ok=True)
        (prefix / link).symlink_to(target)
    shared = {"files": {"prefix/": "."}, "runtime": "depend"}
    write_config(work, *(shared | package for package in LAYOUTS[request.param]))
    run(ROCKPACK, "build", "--verify", "load", cwd=work)
    shutil.rmtree(prefix)
    pip_install(work / "venv", *work.glob("dist/*.whl"))
    return only(work, "venv/lib/*/site-packages/_count")


def test_files_and_programs_work_under_each_name(tree):
    for folder in ["include", "headers", "include/count"]:
        assert (tree / folder / "count.h").read_text() == "int next();\n"
    for folder in ["libexec", "share/deep/tools", "top/tools"]:
        run(tree / folder / "tool", status=7)


@pytest.mark.parametrize(
    ("name", "function", "folders"),
    [
        ("libcount.so.1", "next", LIBRARY_FOLDERS),
        ("plugins/plugin.so", "own", ["libexec", "top/tools", *LIBRARY_FOLDERS]),
    ],
)
def test_each_name_opens_the_one_library(tree, name, function, folders):
    code = f"import ctypes, sys\nprint([ctypes.CDLL(path).{function}() for path in sys.argv[1:]])"
    paths = [tree / folder / name for folder in reversed(folders)]
    assert run("/usr/bin/python3", "-c", code, *paths).stdout == f"{[*range(1, len(paths) + 1)]}\n"


@pytest.mark.parametrize("folder", LIBRARY_FOLDERS[1:3])
def test_programs_link_and_load_through_the_link(tree, tmp_path, folder):
    found = run("pkg-config", "--libs", "count", env={"PKG_CONFIG_PATH": tree / folder}).stdout.split()
    for flags in (found, [f"-L{tree / folder}", "-lcount"]):
        run(compile_program(tmp_path / "user", USER, *flags, f"-Wl,-rpath,{tree / folder}"), status=7)
    write_files(tmp_path, {"CMakeLists.txt": PROJECT, "user.cc": USER})
    run("cmake", "-S", tmp_path, "-B", tmp_path / "out", f"-Dcount_DIR={tree / folder}/cmake")
    run("cmake", "--build", tmp_path / "out")
    run(tmp_path / "out/user", status=7)


def test_a_python_package_is_imported_under_each_name(rockpack, tmp_path):
    site = tmp_path / "prefix/lib/python3.11/site-packages"
    write_files(site, {"new/__init__.py": "#!/usr/bin/env python3\nfrom ._core import probe\n"})
    (site / "new/_core.abi3.so").write_bytes(compile_module(tmp_path, "", "7"))
    (site / "old").symlink_to("new")
    (tmp_path / "prefix/lib64").symlink_to("lib")
    write_config(tmp_path, {"name": "new", "files": {"prefix/": "."}})
    rockpack("build", "--verify", "load")
    wheel = only(tmp_path, "dist/*.whl")
    assert run(pip_install(tmp_path / "venv", wheel), "-c", "import old; print(old.probe())").stdout == "7\n"
    with zipfile.ZipFile(wheel) as archive:
        assert b"PyInit__core" not in archive.read("old/_core.abi3.so")
    rockpack("verify", wheel, "--level", "load")


def test_a_link_that_cannot_work_is_an_error_until_it_is_omitted(rockpack, tmp_path):
    write_files(tmp_path / "prefix", {"lib/python3.11/site-packages/module.py": ""})
    (tmp_path / "prefix/python").symlink_to("lib/python3.11/site-packages")
    package = {"name": "module", "files": {"prefix/": "."}}
    write_config(tmp_path, package)
    assert "cannot replace the symlink python" in rockpack("build", status=1).stderr
    write_config(tmp_path, package | {"omit": ["python"]})
    assert "warning" not in rockpack("build").stderr


def test_a_librarys_symlink_of_the_same_name_is_opened_by_its_path(rockpack, tmp_path):
    compile_library(tmp_path / "prefix/lib/libcount.so", COUNTER, "-Wl,-soname,libcount.so")
    compile_library(tmp_path / "prefix/lib/libbare.so", COUNTER)
    (tmp_path / "prefix/plugins").mkdir()
    names = ["libcount.so", "libbare.so"]
    for name in names:
        (tmp_path / "prefix/plugins" / name).symlink_to(f"../lib/{name}")
    write_config(tmp_path, {"name": "count", "files": {"prefix/": "."}})
    rockpack("build", "--verify", "load")
    python = pip_install(tmp_path / "venv", only(tmp_path, "dist/*.whl"))
    code = "import ctypes, sys\nprint([ctypes.CDLL(path).next() for path in sys.argv[1:]])"
    for name in names:
        assert run(python, "-c", code, *tmp_path.glob(f"venv/lib/*/*/_count/*/{name}")).stdout == "[1, 2]\n"


def test_a_wheel_with_stubs_can_be_built_again(rockpack, tmp_path):
    compile_library(tmp_path / "prefix/lib/libcount.so.1", COUNTER, "-Wl,-soname,libcount.so.1")
    (tmp_path / "prefix/lib64").symlink_to("lib")
    write_config(tmp_path, {"name": "count", "files": {"prefix/": "."}})
    rockpack("build")
    (tmp_path / "rockpack.yaml").unlink()
    rockpack("build", only(tmp_path, "dist/*.whl"), "-o", "again", "--verify", "load")
    python = pip_install(tmp_path / "venv", only(tmp_path, "again/*.whl"))
    code = "import ctypes, sys\nprint([ctypes.CDLL(path).next() for path in sys.argv[1:]])"
    assert run(python, "-c", code, *tmp_path.glob("venv/lib/*/*/_count/*/libcount.so.1")).stdout == "[1, 2]\n"


def test_a_folder_link_in_an_input_wheel_is_kept(rockpack, tmp_path):
    files = {"data/v1/table": b"7", "data/latest": b"v1"}
    wheel = write_wheel(tmp_path / "in", "data", compile_module(tmp_path, "", "7"), files)
    linked = tmp_path / wheel.name
    with zipfile.ZipFile(wheel) as old, zipfile.ZipFile(linked, "w") as new:
        for entry in old.infolist():
            if entry.filename == "data/latest":
                entry.external_attr = 0o120777 << 16
            new.writestr(entry, old.read(entry.filename))
    rockpack("repair", linked)
    pip_install(tmp_path / "venv", only(tmp_path, "wheelhouse/*.whl"))
    assert only(tmp_path, "venv/lib/*/*/data/latest/table").read_text() == "7"
