"""The wheel format on input wheels, judged by pip, uv, `wheel` and auditwheel."""

import json
import re
import zipfile

import pytest

from kit.cases import case
from kit.clients import client, pip_install, uv_install
from kit.programs import dynamic_entries, only, run
from kit.sandbox import hiding, probe, without_rocm
from kit.wheels import compile_program, library, names_in, unzip, write_wheel

# glibc 2.34 gave pthread_create a new version.
THREADS = """
#include <pthread.h>
int main(int count, char**) { pthread_t t; return count > 9 && pthread_create(&t, 0, 0, 0); }
"""
GREETER = """
#include <cstdio>
extern "C" int helper();
int main(int count, char** words) { printf("%d %s\\n", helper(), words[count - 1]); return 3; }
"""


@pytest.fixture
def build(rockpack, tmp_path):
    """Builds a wheel with these wheel options, and returns the result."""

    def build(wheel, *flags, output="dist", status=0, **options):
        config = {"schema": 1, "options": {"wheel": options}, "packages": [{"wheel": str(wheel)}]}
        (tmp_path / "rockpack.yaml").write_text(json.dumps(config))
        result = rockpack("build", "-o", output, "--verify", "static", *flags, status=status)
        return only(tmp_path / output, "*.whl") if status == 0 else result.stderr

    return build


def members(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def helper_module():
    return members(case("helper"))["helper/_core.abi3.so"]


def needs_glibc_2_34(tmp_path):
    program = compile_program(tmp_path / "in/threads", THREADS)
    return write_wheel(tmp_path / "in", "helper", helper_module(), {"helper/threads": program.read_bytes()})


@pytest.mark.parametrize("install", [pip_install, uv_install])
def test_installs_and_runs_with_the_original_library_hidden(build, tmp_path, install):
    python = install(tmp_path / "venv", build(case("helper")))
    assert probe(python, "helper", *without_rocm()) == 7


def test_record_is_true_and_metadata_is_kept(build, tmp_path):
    wheel = build(case("helper"))
    run(client("wheel"), "unpack", wheel, "-d", tmp_path / "unpacked")
    metadata = "helper-1.0.dist-info/METADATA"
    assert members(wheel)[metadata] == members(case("helper"))[metadata]
    assert names_in(wheel)[-1] == "helper-1.0.dist-info/RECORD"


def test_a_library_that_is_not_rocm_gets_a_hashed_name(build, tmp_path):
    root = unzip(build(case("helper")), tmp_path / "out")
    bundled = only(root, "helper.libs/lib/*")
    assert re.fullmatch(r"libhelper-[0-9a-f]{8}\.so\.1", bundled.name)
    assert dynamic_entries(bundled, "SONAME") == [bundled.name]
    assert bundled.name in dynamic_entries(root / "helper/_core.abi3.so", "NEEDED")


def test_an_included_library_keeps_its_name_and_brings_its_licence(build, tmp_path):
    wheel = build(case("opens_host_library"), "--include", "libnuma.so.1")
    assert probe(pip_install(tmp_path / "venv", wheel), "opens_host_library", *without_rocm()) == 7
    root = unzip(wheel, tmp_path / "out")
    stub, real = only(root, "*.libs/lib/libnuma.so.1"), only(root, "*.libs/lib/libnuma-*")
    assert dynamic_entries(stub, "NEEDED") == [real.name]
    assert stub.stat().st_size < real.stat().st_size / 2
    assert "GPL" in only(root, "*.dist-info/licenses/bundled/libnuma1/*").read_text()
    sbom = json.loads(only(root, "*.dist-info/sboms/*").read_text())
    assert sbom["bomFormat"] == "CycloneDX"
    assert sbom["metadata"]["component"]["purl"] == "pkg:pypi/opens-host-library@1.0"
    (numa,) = sbom["components"]
    assert numa["version"] == run("dpkg-query", "-Wf", "${Version}", "libnuma1").stdout
    assert numa["purl"].startswith("pkg:deb/debian/libnuma1@")


def test_auditwheel_agrees_on_the_tag(build, tmp_path):
    wheel = build(needs_glibc_2_34(tmp_path))
    assert wheel.name == "helper-1.0-cp311-abi3-manylinux_2_34_x86_64.whl"
    shown = " ".join(run(client("auditwheel"), "show", wheel).stdout.split())
    assert 'platform tag: "manylinux_2_34_x86_64"' in shown
    assert b"Tag: cp311-abi3-manylinux_2_34_x86_64\n" in members(wheel)["helper-1.0.dist-info/WHEEL"]


def test_a_tag_that_is_too_low_names_the_file_and_the_symbol(build, tmp_path):
    error = build(needs_glibc_2_34(tmp_path), platform="manylinux_2_28_x86_64", status=1)
    assert re.search(r"manylinux_2_28_x86_64: helper/threads needs \w+@GLIBC_2.34", error)
    assert not list(tmp_path.glob("dist/*.whl"))


@pytest.mark.parametrize(
    ("options", "platforms"),
    [
        ({"platform": "manylinux_2_35"}, "manylinux_2_34_x86_64.manylinux_2_35_x86_64"),
        ({"platform": "manylinux_2_35_x86_64", "only_platform": True}, "manylinux_2_35_x86_64"),
        ({"platform": "linux"}, "linux_x86_64"),
        ({"update_tags": False}, "linux_x86_64"),
    ],
)
def test_tag_options(build, tmp_path, options, platforms):
    assert build(needs_glibc_2_34(tmp_path), **options).name == f"helper-1.0-cp311-abi3-{platforms}.whl"


def test_a_tag_for_another_machine_is_refused(build):
    assert "has x86_64 code" in build(case("helper"), platform="manylinux_2_28_aarch64", status=1)


def test_libs_folder_and_requires(build):
    files = members(build(case("helper"), libs_folder="_native", requires=["numpy >= 1.20"]))
    assert any(name.startswith("helper_native/lib/libhelper-") for name in files)
    assert b"Requires-Dist: numpy>=1.20\n" in files["helper-1.0.dist-info/METADATA"]


@pytest.mark.parametrize("install", [pip_install, uv_install])
def test_data_folders_and_native_commands(build, tmp_path, install):
    link = library(tmp_path / "in/lib", "libhelper.so.1", 'extern "C" int helper() { return 7; }')
    program = compile_program(tmp_path / "in/greet", GREETER, *link).read_bytes()
    extra = {
        "tools-1.0.data/scripts/it's greet": program,
        "tools-1.0.data/scripts/plain": b"#!python\nimport pure, native; print('plain')\n",
        "tools-1.0.data/data/libexec/greet": program,
        "tools-1.0.data/data/share/tools/notes.txt": b"notes",
        "tools-1.0.data/headers/tools.h": b"int tool();",
        "tools-1.0.data/purelib/pure.py": b"",
        "tools-1.0.data/platlib/native.py": b"",
    }
    wheel = build(write_wheel(tmp_path / "in", "tools", None, extra, tag="py3-none-linux_x86_64"))
    # Another Python than the build's, since the way from bin/ to site-packages names the version.
    venv = tmp_path / "venv"
    install(venv, wheel)
    (venv / "lib/python3.11").rename(venv / "lib/elsewhere")
    hidden = [*hiding(tmp_path / "in"), "env", f"PYTHONPATH={venv}/lib/elsewhere/site-packages"]
    assert run(*hidden, venv / "bin/it's greet", "a b", status=3).stdout == "7 a b\n"
    assert run(*hidden, venv / "libexec/greet", "c", status=3).stdout == "7 c\n"
    assert run(*hidden, venv / "bin/plain").stdout == "plain\n"
    assert (venv / "share/tools/notes.txt").read_text() == "notes"
    assert only(venv, "include/**/tools.h")


@pytest.mark.parametrize("flags", [(), ("--include", "libnuma.so.1")])
def test_repairing_twice_changes_nothing(build, flags):
    first = build(case("helper"), *flags, output="first")
    second = build(first, *flags, output="second")
    assert members(second) == members(first)
    assert (second.name, second.read_bytes()) == (first.name, first.read_bytes())


def test_a_wheel_with_no_native_code_keeps_its_name_and_files(build, tmp_path):
    original = write_wheel(tmp_path / "in", "pure", None, tag="py3-none-any")
    wheel = build(original)
    assert wheel.name == original.name
    record = "pure-1.0.dist-info/RECORD"
    assert members(wheel) | {record: b""} == members(original) | {record: b""}


def rezip(wheel, target, *, stream=False, folders=False, method=zipfile.ZIP_DEFLATED, modes=True):
    class Pipe:
        """zipfile writes data descriptors where it cannot seek."""

        def __init__(self, file):
            self.write, self.flush = file.write, file.flush

    target.parent.mkdir()
    with zipfile.ZipFile(wheel) as source, open(target, "wb") as file:
        with zipfile.ZipFile(Pipe(file) if stream else file, "w") as archive:
            if folders:
                archive.mkdir("helper")
            for old in source.infolist():
                new = zipfile.ZipInfo(old.filename)
                new.create_system, new.external_attr = (3, old.external_attr) if modes else (0, 0x20)
                archive.writestr(new, source.read(old), method)
    return target


@pytest.mark.parametrize(
    "form", [{"stream": True}, {"folders": True}, {"method": zipfile.ZIP_STORED}, {"modes": False}], ids=str
)
def test_other_forms_of_zip_give_the_same_files(build, tmp_path, form):
    clean = needs_glibc_2_34(tmp_path)
    wheel = build(rezip(clean, tmp_path / "other" / clean.name, **form))
    assert members(wheel) == members(build(clean, output="clean"))
    with zipfile.ZipFile(wheel) as archive:
        assert not any(member.flag_bits & 8 for member in archive.infolist())
        assert archive.getinfo("helper/threads").external_attr >> 16 == 0o100755


def test_mixed_case_a_build_tag_and_several_tags(build, tmp_path):
    extra = {"helper/__init__.py": b"from ._core import probe", "helper/_core.abi3.so": helper_module()}
    wheel = write_wheel(tmp_path / "in", "My_Helper", None, extra, version="1.0+Ab.1")
    wheel = wheel.rename(wheel.with_name("My_Helper-1.0+Ab.1-2x-cp312.cp311-abi3-linux_x86_64.whl"))
    built = build(wheel)
    assert built.name.startswith("my_helper-1.0+ab.1-2x-cp311.cp312-abi3-manylinux")
    description = members(built)["my_helper-1.0+ab.1.dist-info/WHEEL"].decode()
    assert "Tag: cp312-abi3-manylinux" in description and "Build: 2x" in description
    assert probe(uv_install(tmp_path / "venv", built), "helper", *without_rocm()) == 7


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"pure/__init__.py": b"x = 2\n"}, "pure/__init__.py does not have the digest"),
        ({"pure/__init__.py": b"longer = 1\n"}, "pure/__init__.py has 11 bytes, but RECORD says 6"),
        ({"pure/extra.py": b""}, "pure/extra.py is not listed in RECORD"),
        ({"pure/__init__.py": None}, "pure/__init__.py is listed in RECORD, but is absent"),
    ],
)
def test_verify_holds_a_wheel_to_its_record(rockpack, tmp_path, changes, problem):
    wheel = write_wheel(tmp_path, "pure", None, {"pure/__init__.py": b"x = 1\n"}, tag="py3-none-any")
    files = members(wheel) | changes
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in files.items():
            if data is not None:
                archive.writestr(name, data)
    result = rockpack("verify", wheel, "--level", "static", status=3)
    assert problem in result.stdout + result.stderr


@pytest.mark.full
def test_300_000_files(rockpack, tmp_path):
    extra = {f"headers/{i // 1000}/{i}.h": str(i).encode() for i in range(300_000)}
    wheel = write_wheel(tmp_path / "in", "headers", None, extra, tag="py3-none-any")
    rockpack("build", wheel, "--verify", "static")
    with zipfile.ZipFile(only(tmp_path, "dist/*.whl")) as archive:
        record = archive.read("headers-1.0.dist-info/RECORD")
        assert len(record.splitlines()) == len(archive.namelist()) == 300_004
        assert archive.read("headers/299/299999.h") == b"299999"
