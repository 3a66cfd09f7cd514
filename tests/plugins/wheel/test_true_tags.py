"""A tag is true of every file, or the build says which file it is not true of."""

import json
import re
import zipfile

import pytest

from kit.clients import client
from kit.conda import write_config, write_files
from kit.programs import only, run
from kit.verifying import verify
from kit.wheels import compile_library, compile_module, compile_program, library, write_wheel


def cross(tmp_path, target, *flags, source="int _start(void) { return 0; }"):
    compiler = ["clang-19", f"--target={target}", "-nostdlib", "-fuse-ld=lld", "-fPIC"]
    run(*compiler, *flags, "-xc", "-", "-o", tmp_path / "cross", stdin=source)
    return (tmp_path / "cross").read_bytes()


def tags(tmp_path):
    return only(tmp_path, "wheelhouse/*").stem.split("-")[-1].split(".")


@pytest.mark.parametrize(
    ("target", "oldest"),
    [
        ("i686-linux-gnu", "manylinux_2_5_i686"),
        ("armv7-linux-gnueabihf", "manylinux_2_17_armv7l"),
        ("powerpc64le-linux-gnu", "manylinux_2_17_ppc64le"),
        ("riscv64-linux-gnu", "manylinux_2_31_riscv64"),
        ("loongarch64-linux-gnu", "manylinux_2_36_loongarch64"),
    ],
)
def test_other_architectures_are_held_to_their_own_policy(rockpack, tmp_path, target, oldest):
    architecture = oldest.split("_", 3)[3]
    tag = f"py3-none-linux_{architecture}"
    rockpack(
        "repair",
        write_wheel(tmp_path, "pkg", None, {"pkg/liba.so": cross(tmp_path, target, "-shared")}, tag=tag),
    )
    assert oldest in tags(tmp_path)

    (tmp_path / "versions").write_text("GLIBC_2.38 { global: *; };")
    flags = ["-shared", "-Wl,-soname,libc.so.6", f"-Wl,--version-script={tmp_path}/versions"]
    (tmp_path / "libc.so.6").write_bytes(cross(tmp_path, target, *flags, source="void newer(void) {}"))
    user = cross(
        tmp_path,
        target,
        "-shared",
        tmp_path / "libc.so.6",
        source="void newer(void); void f(void) { newer(); }",
    )
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/liba.so": user}, tag=tag)
    assert "newer@GLIBC_2.38" in rockpack("repair", "--plat", oldest, wheel, status=1).stderr


@pytest.mark.parametrize("target", ["armv7-linux-gnueabi", "powerpc-linux-gnu", "x86_64-linux-gnux32"])
def test_an_architecture_with_no_tag_is_refused_by_name(rockpack, tmp_path, target):
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/liba.so": cross(tmp_path, target, "-shared")})
    assert re.search(
        "pkg/liba.so is for .*, which has no platform tag", rockpack("repair", wheel, status=1).stderr
    )


@pytest.mark.parametrize("has_module", [True, False])
def test_a_32_bit_helper_leaves_the_tag_alone(rockpack, tmp_path, has_module):
    module = compile_module(tmp_path, "", "7") if has_module else None
    wheel = write_wheel(tmp_path, "pkg", module, {"pkg/helper": cross(tmp_path, "i686-linux-gnu", "-static")})
    rockpack("repair", wheel)
    assert "manylinux_2_5_x86_64" in tags(tmp_path)
    verify(only(tmp_path, "wheelhouse/*"), "--level", "load")


def test_a_32_bit_module_is_no_helper(rockpack, tmp_path):
    other = cross(tmp_path, "i686-linux-gnu", "-shared", source="void PyInit_other(void) {}")
    tag = "cp311-abi3-manylinux_2_28_x86_64"
    wheel = write_wheel(
        tmp_path, "pkg", compile_module(tmp_path, "", "7"), {"pkg/other.abi3.so": other}, tag=tag
    )
    assert "two architectures" in rockpack("repair", wheel, status=1).stderr
    assert "pkg/other.abi3.so is for i686" in verify(wheel, "--level", "static", status=3).stderr


@pytest.mark.parametrize("platform", ["musllinux_1_2_x86_64", "macosx_11_0_arm64"])
def test_another_systems_wheel_is_not_given_a_manylinux_tag(rockpack, tmp_path, platform):
    files = {"pkg/tool": cross(tmp_path, "x86_64-linux-gnu", "-static")}
    wheel = write_wheel(tmp_path, "pkg", None, files, tag=f"py3-none-{platform}")
    assert f"is for {platform}" in rockpack("repair", wheel, status=1).stderr


@pytest.mark.parametrize("build", ["", "-1"])
def test_a_variant_label_is_refused_by_name(rockpack, tmp_path, build):
    wheel = write_wheel(tmp_path, "pkg", None).rename(
        tmp_path / f"pkg-1.0{build}-cp311-abi3-linux_x86_64-gfx942.whl"
    )
    assert "the variant label 'gfx942'" in rockpack("repair", wheel, status=1).stderr


@pytest.mark.parametrize(
    ("folder", "has_baseline", "fits"), [("v3", True, True), ("v3", False, False), ("v2", True, False)]
)
def test_a_build_that_only_newer_cpus_get_costs_no_tag(rockpack, tmp_path, folder, has_baseline, fits):
    fast = compile_library(tmp_path / "fast.so", "int k() { return 2; }", "-Wl,-z,x86-64-v3")
    files = {f"pkg/glibc-hwcaps/x86-64-{folder}/libk.so": fast.read_bytes()}
    if has_baseline:
        files["pkg/libk.so"] = compile_library(tmp_path / "slow.so", "int k() { return 1; }").read_bytes()
    rockpack("repair", write_wheel(tmp_path, "pkg", None, files))
    assert (tags(tmp_path) != ["linux_x86_64"]) == fits


@pytest.mark.parametrize(("level", "status"), [("v2", 0), ("v3", 3)])
def test_x86_levels_can_be_accepted(rockpack, tmp_path, level, status):
    tool = compile_program(tmp_path / "tool", "int main() {}", f"-Wl,-z,x86-64-{level}")
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/tool": tool.read_bytes()})
    assert "--disable-isa-ext-check" in rockpack("repair", "--plat", "manylinux_2_34", wheel, status=1).stderr
    rockpack("repair", "--disable-isa-ext-check", wheel)
    assert tags(tmp_path) == ["manylinux_2_34_x86_64"]
    repaired = only(tmp_path, "wheelhouse/*")
    assert f"x86-64-{level}" in verify(repaired, "--level", "static", status=status).stderr
    (tmp_path / "rockpack.yaml").write_text("options: {wheel: {check_isa: false}}")
    assert "x86-64" not in verify(repaired, "--level", "static", cwd=tmp_path).stderr


def test_a_tag_older_than_a_siblings_is_warned_of(rockpack, tmp_path):
    link = library(tmp_path / "new/lib", "libnew.so", "#include <unistd.h>\nint id() { return gettid(); }")
    compile_library(tmp_path / "old/lib/libold.so", "int id(); int old() { return id(); }", *link)
    packages = [{"name": name, "files": {f"{name}/": "."}} for name in ("new", "old")]
    write_config(tmp_path, *packages, version="1", runtime="depend", formats=["wheel"])
    errors = rockpack("build", "--verify", "static").stderr
    assert (
        "old is tagged manylinux_2_5_x86_64, but needs new, which is tagged manylinux_2_31_x86_64" in errors
    )
    assert "new is tagged" not in errors


@pytest.mark.parametrize(
    "license",
    [
        "MIT",
        "(apache-2.0 WITH LLVM-exception) or LicenseRef-x",
        "GPL-2.0+",
        "Apache 2.0",
        "BSD",
        "MIT AND",
        "(MIT",
        "MIT WITH MIT",
    ],
)
def test_only_what_pypi_takes_is_a_licence_expression(rockpack, tmp_path, license):
    write_files(tmp_path / "b", {"share/a": ""})
    write_config(
        tmp_path, {"name": "p", "version": "1", "license": license, "files": {"b/": "."}}, formats=["wheel"]
    )
    rockpack("build", "--verify", "static")
    metadata = zipfile.ZipFile(only(tmp_path, "dist/*.whl")).read("p-1.dist-info/METADATA").decode()
    code = "import sys, packaging.licenses as l; l.canonicalize_license_expression(sys.argv[1])"
    is_valid = run(client("uv").with_name("python"), "-c", code, license, status=(0, 1)).returncode == 0
    assert f"\nLicense{'-Expression' if is_valid else ''}: {license}\n" in metadata


def test_show_gives_auditwheels_tag_before_and_after_a_repair(rockpack, tmp_path):
    link = library(tmp_path / "lib", "libnew.so", "#include <unistd.h>\nint id() { return gettid(); }")
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "int id();", "id()", *link))
    rockpack("repair", wheel)

    def tag_in(text):
        return re.search(r'following platform tag: "(\w+)"', " ".join(text.split()))[1]

    for each in (wheel, only(tmp_path, "wheelhouse/*")):
        assert tag_in(rockpack("show", each).stdout) == tag_in(run(client("auditwheel"), "show", each).stdout)
    report = json.loads(rockpack("show", "--json", wheel).stdout)
    assert (report["libraries"], [report["repaired_tag"]]) == ({"libnew.so": str(link[0])}, tags(tmp_path))
    link[0].unlink()
    assert "libnew.so => not found" in rockpack("show", wheel).stdout


def test_show_counts_what_rocm_opens_by_name(rockpack, tmp_path):
    lib = tmp_path / "lib"
    library(lib, "libamd_comgr.so.2", "#include <cstdlib>\nint any() { return arc4random(); }")
    link = ["-Wl,--no-as-needed", *library(lib, "libamdhip64.so.6", "")]
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", *link))
    assert json.loads(rockpack("show", "--json", wheel).stdout)["repaired_tag"] == "manylinux_2_36_x86_64"


@pytest.mark.parametrize("by_config", [True, False])
def test_a_glob_of_the_backends_dist_does_not_take_our_wheel_for_an_input(rockpack, tmp_path, by_config):
    write_wheel(tmp_path / "dist", "pkg", compile_module(tmp_path, "", "7"))
    (tmp_path / "rockpack.yaml").write_text("packages: [{wheel: dist/pkg-*.whl}]")
    for _ in range(2):
        inputs = [] if by_config else sorted(tmp_path.glob("dist/*.whl"))
        (built,) = rockpack("build", *inputs, "--verify", "static").stdout.splitlines()
        assert "manylinux" in built
