"""The example formats, built as their users would build them, and the commands for plugin authors."""

import json
import shutil

import pytest

from kit.conda import greet_prefix, write_config, write_files
from kit.programs import ROCKPACK, only, run
from kit.store import BUILD, SOURCE
from kit.wheels import compile_module, write_wheel

PLUGINS = BUILD / "plugins"


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("sdk")
    run("cmake", "--install", BUILD, "--component", "sdk", "--prefix", prefix)
    return prefix


def build_project(project, sdk):
    run("cmake", "-S", project, "-B", project / "build", f"-DCMAKE_PREFIX_PATH={sdk}")
    run("cmake", "--build", project / "build")
    return only(project / "build", "*.so")


def conformance(plugin, status=0):
    report = json.loads(run(ROCKPACK, "plugin", "test", plugin, "--json", status=status).stdout)
    return {(check["check"], check["sample"]): check for check in report["checks"]}


def build_greet(rockpack, folder, name, **settings):
    write_files(greet_prefix(folder), {"share/caf\u00e9 " + "n" * 120: "odd name\n"})
    packages = [
        {"name": "libgreet", "files": {"prefix/lib/": "lib", "prefix/share/": "share"}},
        {"name": "greet", "files": {"prefix/bin/": "bin"}, "runtime": "depend"},
    ]
    plugins = [str(PLUGINS / f"{name}.so")]
    write_config(folder, *packages, version="1.0rc1", formats=[name], plugins=plugins, **settings)
    rockpack("build")
    shutil.rmtree(folder / "prefix")
    shutil.rmtree(folder / "outside")


@pytest.mark.parametrize("name", ["tarball", pytest.param("deb", marks=pytest.mark.full)])
def test_an_example_builds_against_the_installed_sdk_alone(sdk, tmp_path, name):
    project = shutil.copytree(SOURCE / "examples/plugins" / name, tmp_path / name)
    assert conformance(build_project(project, sdk))["round trip", "prefix"]["result"] == "passed"


@pytest.mark.parametrize(
    ("name", "lacking"), [("wheel", set()), ("conda", set()), ("archive", {"index"}), ("deb", {"restamp"})]
)
def test_our_formats_conform(name, lacking):
    checks = conformance(PLUGINS / f"{name}.so")
    assert {check for (check, _), row in checks.items() if row["result"] != "passed"} == lacking


def test_the_tarball_runs_wherever_it_is_unpacked(rockpack, tmp_path):
    build_greet(rockpack, tmp_path, "tarball", options={"tarball": {"folder": "suite"}})
    for archive in tmp_path.glob("dist/*.tar.zst"):
        run("bsdtar", "-xf", archive, cwd=tmp_path, env={"LC_ALL": "C.UTF-8"})
    moved = (tmp_path / "suite").rename(tmp_path / "somewhere else")
    assert run(moved / "bin/greet").stdout == "7\n"


def test_dpkg_installs_the_deb(rockpack, tmp_path):
    build_greet(rockpack, tmp_path, "deb")
    root = write_files(tmp_path / "root", {"var/lib/dpkg/status": ""})
    dpkg = ["dpkg", f"--root={root}", f"--log={tmp_path}/log", "--force-not-root", "--force-bad-path"]
    dpkg += ["--ignore-depends=libc6"]
    program = tmp_path / "dist/greet_1.0~rc1_amd64.deb"
    assert "libgreet (= 1.0~rc1)" in run(*dpkg, "--install", program, status=1).stderr
    run(*dpkg, "--install", tmp_path / "dist/libgreet_1.0~rc1_amd64.deb", program)
    assert run(root / "usr/bin/greet").stdout == "7\n"
    run(*dpkg, "--purge", "greet", "libgreet")
    assert not (root / "usr").exists()


@pytest.mark.parametrize(("name", "pattern"), [("tarball", "tarballs/*.tar.zst"), ("deb", "apt/*.deb")])
def test_an_example_is_verified_gated_signed_and_uploaded(rockpack, tmp_path, name, pattern):
    build_greet(rockpack, tmp_path, name)
    rockpack("keygen", "release")
    publish = ["publish", "dist", "--to", tmp_path / "channel", "--key", "release.key"]
    shutil.rmtree(tmp_path / "dist/evidence")
    rockpack(*publish, status=5)
    rockpack("verify", "dist", "--level", "load")
    rockpack(*publish)
    published = list((tmp_path / "channel").glob(pattern))
    assert len(published) == 2
    for archive in published:
        assert archive.read_bytes() == (tmp_path / "dist" / archive.name).read_bytes()
    rockpack(
        "verify", only(tmp_path / "channel", pattern.replace("*", "libgreet*")), "--trust", "release.pub"
    )
    if name == "deb":
        assert (tmp_path / "channel/apt/Packages").read_text().count("\nSHA256: ") == 2


@pytest.mark.parametrize("name", ["tarball", "deb"])
def test_the_verifier_imports_from_an_example(rockpack, tmp_path, name):
    flags = ["--plugin", PLUGINS / f"{name}.so", "--format", name, "--verify", "load"]
    rockpack("build", write_wheel(tmp_path, "good", compile_module(tmp_path, "", "7")), *flags)
    faulty = write_wheel(
        tmp_path, "faulty", compile_module(tmp_path, "", "7"), {"faulty/__init__.py": b"1 / 0"}
    )
    assert "ZeroDivisionError" in rockpack("build", faulty, *flags, status=3).stderr


@pytest.mark.full
def test_plugin_new_writes_a_working_project(rockpack, sdk, tmp_path):
    rockpack("plugin", "new", "my-box")
    plugin = build_project(tmp_path / "my-box", sdk)
    assert conformance(plugin)["round trip", "prefix"]["result"] == "passed"
    greet_prefix(tmp_path)
    write_config(tmp_path, {"name": "greet", "files": {"prefix/": "."}}, version="1.0", formats=["my-box"])
    rockpack("build", "--plugin", plugin, "--verify", "load")
    assert (tmp_path / "dist/greet-1.0-x86_64.my-box").exists()


def test_plugin_new_overwrites_nothing(rockpack, tmp_path):
    write_files(tmp_path, {"box/CMakeLists.txt": "mine"})
    assert "exists already" in rockpack("plugin", "new", "box", status=2).stderr
    assert (tmp_path / "box/CMakeLists.txt").read_text() == "mine"
    assert "lower-case" in rockpack("plugin", "new", "../Box", status=2).stderr


FAULTS = {
    "determinism": (
        'finish(call, archive), string_of("")',
        "finish(call, archive), string_of(ctime(&(time_t){time(0)}))",
        "differs",
    ),
    "round trip": (".executable = file->executable", ".executable = 0", "no longer executable"),
    "damaged archives": (
        "if (packed == NULL) return;",
        "if (packed == NULL) abort();",
        "crashed with SIGABRT",
    ),
    "layout": (
        "place_entry(self, &top,",
        "if (i != 3) place_entry(self, &top,",
        "leaves out share/sample/noise.bin",
    ),
}


@pytest.mark.parametrize("check", FAULTS)
def test_the_kit_finds_a_fault(tmp_path, check):
    right, wrong, complaint = FAULTS[check]
    source = (SOURCE / "examples/plugins/tarball/tarball.c").read_text()
    assert source.count(right) == 1
    (tmp_path / "faulty.c").write_text("#include <time.h>\n" + source.replace(right, wrong))
    run(
        "gcc",
        "-shared",
        "-fPIC",
        f"-I{SOURCE}/plugins/sdk/include",
        "faulty.c",
        "-o",
        "faulty.so",
        cwd=tmp_path,
    )
    checks = conformance(tmp_path / "faulty.so", status=3)
    assert {name for (name, _), row in checks.items() if row["result"] == "failed"} == {check}
    assert complaint in checks[check, "prefix"]["detail"]
