"""Install prefixes as people really have them."""

import os

import pytest

from kit.clients import micromamba_install, pip_install
from kit.programs import ROCKPACK, only, run
from kit.projects import plans, write_config
from kit.sandbox import hiding
from kit.wheels import compile_library, compile_program, library


def make_prefix(folder):
    """A program, its library with the usual links, and a library from elsewhere. The program returns 7."""
    outside = library(folder / "outside", "libinner.so.1", 'extern "C" int inner() { return 7; }')
    source = 'extern "C" int inner(); extern "C" int outer() { return inner(); }'
    lib = folder / "install/lib"
    real = compile_library(lib / "libouter.so.1.2.3", source, "-Wl,-soname,libouter.so.1", *outside)
    (lib / "libouter.so.1").symlink_to(real.name)
    (lib / "libouter.so").symlink_to("libouter.so.1")
    main = 'extern "C" int outer(); int main() { return outer(); }'
    compile_program(folder / "install/bin/tool", main, real, "-Xlinker", f"-rpath={lib}")
    return folder / "install"


def conda_files(folder, files, **keys):
    (plan,) = plans(write_config(folder, {"name": "tool", "files": files, **keys}), "--format", "conda")
    return {
        file["path"]: file["link_target"] for file in plan["files"] if not file["path"].startswith("info/")
    }


def test_a_prefix_in_an_awkward_read_only_folder_runs_from_both_formats(rockpack, tmp_path):
    work = tmp_path / 'it\'s "my" café, [v2]'
    prefix = make_prefix(work)
    config = write_config(work, {"name": "tool", "files": {"install/": "."}}, formats=["wheel", "conda"])
    read_only = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", work, work]
    run(*read_only, ROCKPACK, "build", config, "-o", f"{tmp_path}/out, put/")
    run(prefix / "bin/tool", status=7)

    python = pip_install(tmp_path / "venv", only(tmp_path / "out, put", "*.whl"))
    run(*hiding(work), python.with_name("tool"), status=7)
    (tmp_path / "out, put").rename(tmp_path / "dist")
    conda = micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "tool")
    run(*hiding(work), conda / "bin/tool", status=7)
    assert os.readlink(conda / "lib/libouter.so") == "libouter.so.1"


def test_links_are_made_relative_followed_or_left_out(rockpack, tmp_path):
    share = tmp_path / "install/share"
    (share / "real").mkdir(parents=True)
    (share / "real/file").write_text("inside")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/file").write_text("outside")
    (tmp_path / "elsewhere/again").symlink_to(".")
    links = {
        "absolute": share / "real/file",
        "folder": "real",
        "out": tmp_path / "elsewhere/file",
        "out_folder": "../../elsewhere",
        "dangling": "nothing",
        "loop": "loop",
    }
    for name, target in links.items():
        (share / name).symlink_to(target)

    assert conda_files(tmp_path, {"install": "."}) == {
        "share/real/file": "",
        "share/absolute": "real/file",
        "share/folder": "real",
        "share/out": "",
        "share/out_folder/file": "",
    }
    warnings = rockpack("build", "--dry-run", "--format", "conda").stderr
    for name in ["dangling", "loop"]:
        assert f"the symlink share/{name} is left out" in warnings
    (share / "above").symlink_to("../..")
    assert (
        "the symlink share/above cannot be packaged"
        in rockpack("build", "--format", "conda", status=1).stderr
    )


def test_files_folders_and_globs_go_where_they_are_sent(tmp_path):
    for name in ["notes.txt", "a.h", "b.h", "run", "data/x", "data/x.tmp"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(name)
    files = {"notes.txt": "share/doc/README", "*.h": "include/tool", "run": "bin", "data/": "share/tool/"}
    assert sorted(conda_files(tmp_path, files, omit=["*.tmp"])) == [
        "bin/run",
        "include/tool/a.h",
        "include/tool/b.h",
        "share/doc/README",
        "share/tool/x",
    ]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a": "share/x", "b": "share/x"}, "two files for share/x"),
        ({"a": "share/x", "b": "share/x/y"}, "share/x"),
        ({"a": "../x"}, "../x"),
        ({"c": "."}, "there is no"),
        ({"pipe": "."}, "pipe is not a regular file"),
    ],
)
def test_a_mapping_that_cannot_work_is_refused(rockpack, tmp_path, files, message):
    for name in "ab":
        (tmp_path / name).write_text(name)
    os.mkfifo(tmp_path / "pipe")
    write_config(tmp_path, {"name": "tool", "files": files})
    result = rockpack("build", status=None)
    assert result.returncode in (1, 2) and message in result.stderr
    assert not (tmp_path / "dist").exists()


def test_a_prefix_that_is_compiled_into_a_binary_is_reported(rockpack, tmp_path):
    prefix = tmp_path / "install"
    compile_program(
        prefix / "bin/reads", f'#include <cstdio>\nint main() {{ fopen("{prefix}/share/x", "r"); }}'
    )
    compile_program(prefix / "bin/clean", "int main() {}", f"-Wl,-rpath,{prefix}/lib")
    write_config(tmp_path, {"name": "tool", "files": {"install/": "."}})
    warnings = rockpack("build", "--dry-run").stderr
    assert f"the path {prefix} is compiled into its binaries" in warnings
    assert "in bin/reads" in warnings and "bin/clean" not in warnings


@pytest.mark.parametrize("files", [{"stage/opt/tool/": "."}, {"stage/opt/tool/lib": "lib"}])
@pytest.mark.parametrize("configured", ["{}/stage/opt/tool", "/opt/tool"])
def test_pkg_config_gives_the_installed_prefix_however_it_was_staged(rockpack, tmp_path, files, configured):
    file = tmp_path / "stage/opt/tool/lib/pkgconfig/tool.pc"
    file.parent.mkdir(parents=True)
    file.write_text(f"prefix={configured.format(tmp_path)}\nName: tool\nDescription: tool\nVersion: 1\n")
    write_config(tmp_path, {"name": "tool", "files": files})
    rockpack("build", "--format", "conda")
    prefix = micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "tool", conda_forge=False)
    found = run("pkg-config", "--variable=prefix", prefix / "lib/pkgconfig/tool.pc").stdout
    assert found.strip() == str(prefix)


@pytest.mark.parametrize("configured", ["/usr/local", "/usr", "/opt/tool", "/home/me/inst"])
def test_so_is_the_prefix_that_it_was_configured_for_if_it_was_installed_elsewhere(
    rockpack, tmp_path, configured
):
    prefix = tmp_path / "install"
    paths = {
        "fixed": f"{configured}/share/tool/x",
        "relative": "/../share/tool/x",
        "appended": "/share/tool/x",
    }
    for name, path in (paths | {"other": "/usr/share/toolbox/x"}).items():
        compile_program(prefix / "bin" / name, f'#include <cstdio>\nint main() {{ fopen("{path}", "r"); }}')
    (prefix / "share/tool").mkdir(parents=True)
    (prefix / "share/tool/x").write_text("data")
    package = {"name": "tool", "files": {"install/": "."}}
    write_config(tmp_path, package)
    warnings = rockpack("build", "--dry-run").stderr
    assert f"the path {configured}/share/tool is compiled into its binaries" in warnings
    assert warnings.count("note: in bin/") == 1 and "in bin/fixed" in warnings
    write_config(tmp_path, package | {"environment": {"TOOL_DATA": "share/tool"}})
    assert "is compiled into" not in rockpack("build", "--dry-run").stderr


def test_so_is_a_file_that_has_no_folder_of_its_own(rockpack, tmp_path):
    opens = 'fopen("/usr/local/etc/tool.conf", "r"); fopen("/usr/local/etc/other.conf", "r");'
    compile_program(tmp_path / "install/bin/tool", f"#include <cstdio>\nint main() {{ {opens} }}")
    (tmp_path / "install/etc").mkdir()
    (tmp_path / "install/etc/tool.conf").write_text("setting")
    write_config(tmp_path, {"name": "tool", "files": {"install/": "."}})
    warnings = rockpack("build", "--dry-run").stderr
    assert "the path /usr/local/etc/tool.conf is compiled into" in warnings and "other.conf" not in warnings
