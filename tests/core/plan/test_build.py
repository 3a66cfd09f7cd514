"""The build as a whole: what it writes, and what it leaves when it cannot finish."""

import hashlib
import json
import os
import pty
import signal
import subprocess
import time
import zipfile

import pytest

from kit.cases import case
from kit.clients import client, uv_install
from kit.programs import ROCKPACK, only, run
from kit.projects import record_of, write_config
from kit.sandbox import probe, without_rocm
from kit.wheels import compile_module, library, names_in, write_wheel

BOTH = ["--format", "wheel,conda", "--verify", "static"]


def digests(dist):
    archives = [*dist.rglob("*.whl"), *dist.rglob("*.conda")]
    return {path.name: hashlib.sha256(path.read_bytes()).hexdigest() for path in archives}


def files_under(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def bulky_project(folder, megabytes):
    (folder / "install/share").mkdir(parents=True)
    (folder / "install/share/bulk").write_bytes(os.urandom(1 << 19).hex().encode() * megabytes)
    return write_config(folder, {"name": "bulk", "files": {"install/": "."}})


def test_the_bytes_do_not_depend_on_threads_umask_clock_or_cache(rockpack, tmp_path):
    bulky_project(tmp_path, 12)
    config = write_config(tmp_path, {"name": "bulk", "files": {"install/": "."}}, {"wheel": case("helper")})
    rockpack("build", *BOTH, "-o", "first", "--jobs", "1", "--no-cache")
    os.utime(tmp_path / "install/share/bulk", (1e9, 1e9))
    time.sleep(2)  # A zip counts time in steps of two seconds.
    for dist in ["cold", "warm"]:
        command = [
            ROCKPACK,
            "build",
            config,
            *BOTH,
            "-o",
            tmp_path / dist,
            "-j",
            "5",
            "--cache-dir",
            tmp_path / "cache",
        ]
        subprocess.run(
            command, umask=0o077, env={**os.environ, "TZ": "Asia/Tokyo"}, check=True, capture_output=True
        )
        assert digests(tmp_path / dist) == digests(tmp_path / "first")
    assert len(digests(tmp_path / "first")) == 4


def test_source_date_epoch_dates_the_members(rockpack, tmp_path):
    rockpack("build", case("helper"), "--verify", "static", env={"SOURCE_DATE_EPOCH": 1700000000})
    with zipfile.ZipFile(only(tmp_path / "dist", "*.whl")) as wheel:
        assert {member.date_time for member in wheel.infolist()} == {(2023, 11, 14, 22, 13, 20)}


def test_the_manifest_and_the_report_describe_the_archive(rockpack, tmp_path):
    (artifact,) = json.loads(rockpack("build", case("helper"), "--json").stdout)["artifacts"]
    record = record_of(tmp_path / "dist")
    assert {record["file"]: record["archive"]["sha256"]} == digests(tmp_path / "dist")
    assert artifact["sha256"] == record["archive"]["sha256"] and artifact["state"] == "built"
    assert record["inputs"][0]["sha256"] == hashlib.sha256(case("helper").read_bytes()).hexdigest()
    (added,) = record["added_files"]
    assert (added["reason"], added["wanted_by"]) == ("needed", "helper/_core.abi3.so")
    assert added["path"] in names_in(tmp_path / artifact["path"])


def test_a_dry_run_prints_the_edits_and_writes_nothing(rockpack, tmp_path):
    assert "RPATH $ORIGIN/../helper.libs/lib" in rockpack("build", case("helper"), "--dry-run").stdout
    rockpack("build", case("wrong_variant"), "--dry-run", status=3)
    assert list(tmp_path.iterdir()) == []


def test_each_gpu_makes_a_set_for_each_entry_and_a_failed_one_stops_no_other(rockpack, tmp_path):
    flags = ["--gpu", "gfx90a,gfx942,gfx1030", "--each-gpu", "--runtime", "system"]
    rockpack("build", case("kernel_only"), *BOTH, *flags, status=3)
    for gpu, other in [("gfx90a", "gfx1030"), ("gfx1030", "gfx90a")]:
        assert gpu in only(tmp_path / "dist" / gpu, "conda/linux-64/*.conda").name
        with zipfile.ZipFile(only(tmp_path / "dist" / gpu, "*.whl")) as wheel:
            module = wheel.read("kernel_only/_core.abi3.so")
        assert f"amdhsa--{gpu}".encode() in module and f"amdhsa--{other}".encode() not in module
    assert digests(tmp_path / "dist/gfx942") == {}
    assert record_of(tmp_path / "dist/gfx942", "*.whl*")["state"] == "build failed"


def test_a_package_over_its_max_size_is_broken_and_its_largest_files_are_listed(rockpack, tmp_path):
    bulky_project(tmp_path, 2)
    write_config(tmp_path, {"name": "bulk", "files": {"install/": "."}, "max_size": "100 kB"})
    errors = rockpack("build", status=3).stderr
    assert "over its max_size of 100 kB" in errors
    assert "2.1 MB unpacked: " in errors and "share/bulk" in errors
    assert "over its max_size" in rockpack("verify", status=3).stderr
    assert only(tmp_path / "dist", "**/*.whl").parent.name == "broken"


def test_patchelf_can_make_the_edits(rockpack, tmp_path):
    write_config(tmp_path, elf_editor="patchelf")
    rockpack("build", case("helper"), env={"PATH": f"{client('patchelf').parent}:/usr/bin"})
    assert (
        probe(uv_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl")), "helper", *without_rocm()) == 7
    )
    assert "patchelf" in rockpack("build", case("helper"), env={"PATH": tmp_path}, status=1).stderr


def test_a_terminal_gets_a_progress_bar_and_a_pipe_does_not(rockpack, tmp_path):
    config = bulky_project(tmp_path, 4)
    words = ["build", config, "--no-cache", "--verify", "static"]
    reader, terminal = pty.openpty()
    subprocess.run(
        [ROCKPACK, *words], cwd=tmp_path, stderr=terminal, env={**os.environ, "TERM": "xterm"}, check=True
    )
    assert b"of 4.19 MB" in os.read(reader, 4096)
    assert "of 4.19 MB" not in rockpack(*words).stderr


def truncated_zip(work):
    wheel = write_wheel(work, "pkg", None)
    wheel.write_bytes(wheel.read_bytes()[:-30])
    return wheel


def flipped_bit(work):
    wheel = write_wheel(work, "pkg", None, {"pkg/data": os.urandom(100_000)})
    data = bytearray(wheel.read_bytes())
    data[90_000] ^= 1
    wheel.write_bytes(data)
    return wheel


def truncated_module(work):
    return write_wheel(work, "pkg", compile_module(work, "", "7")[:3000])


def truncated_library(work):
    link = library(work, "libinner.so.1", 'extern "C" int inner() { return 7; }')
    wheel = write_wheel(work, "pkg", compile_module(work, 'extern "C" int inner();', "inner()", *link))
    link[0].write_bytes(link[0].read_bytes()[:3000])
    return wheel


def escaping_path(work):
    return write_wheel(work, "pkg", None, {"../outside": b""})


def deep_sbom(work):
    text = b'{"components": [{"a": ' + b"[" * 300_000 + b"]" * 300_000 + b"}]}"
    return write_wheel(work, "pkg", None, {"pkg-1.0.dist-info/sboms/rockpack.cdx.json": text})


def two_files_for_a_path(work):
    return write_wheel(work, "pkg", None, {"pkg-1.0.data/purelib/pkg/__init__.py": b"other"})


@pytest.mark.parametrize(
    ("make", "culprit"),
    [
        (truncated_zip, "pkg-1.0-cp311-abi3-linux_x86_64.whl"),
        (flipped_bit, "pkg/data"),
        (truncated_module, "pkg/_core.abi3.so"),
        (truncated_library, "libinner.so.1"),
        (escaping_path, "../outside"),
        (deep_sbom, "SBOM is nested more than 100 levels"),
        (two_files_for_a_path, "two files for pkg/__init__.py"),
    ],
)
def test_bad_input_is_named_and_leaves_no_artifact(rockpack, tmp_path, make, culprit):
    wheel = make(tmp_path / "work")
    before = wheel.read_bytes()
    assert culprit in rockpack("build", wheel, *BOTH, status=1).stderr
    assert files_under(tmp_path / "dist") == []
    assert wheel.read_bytes() == before


def test_an_input_is_never_overwritten(rockpack, tmp_path):
    rockpack("build", case("helper"), "--verify", "static")
    assert "is an input" in rockpack("build", only(tmp_path / "dist", "*.whl"), status=2).stderr


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_a_full_disk_is_named_and_leaves_no_artifact(tmp_path, format):
    config = bulky_project(tmp_path, 2)
    disk = tmp_path / "disk"
    script = '"$@"; status=$?; find "$0" -type f; exit $status'
    small_disk = [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        "--size",
        100_000,
        "--tmpfs",
        disk,
        "sh",
        "-c",
        script,
        disk,
    ]
    result = run(*small_disk, ROCKPACK, "build", config, "--format", format, "-o", disk, status=1)
    assert "No space left on device" in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_ctrl_c_leaves_no_artifact(tmp_path, format):
    config = bulky_project(tmp_path, 0)
    os.truncate(tmp_path / "install/share/bulk", 100 << 30)
    command = [ROCKPACK, "build", config, "--format", format, "--no-cache"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as build:
        while not files_under(tmp_path / "dist") and build.poll() is None:
            time.sleep(0.02)
        build.send_signal(signal.SIGINT)
        assert "interrupted" in build.communicate()[1]
    assert build.returncode == -signal.SIGINT
    assert files_under(tmp_path / "dist") == []


def test_a_wheel_that_requires_another_of_the_build_is_checked_along_with_it(rockpack, tmp_path):
    link = ["-Wl,--no-as-needed", *library(tmp_path / "rocm", "libhsa-runtime64.so.1", "")]
    module = compile_module(tmp_path, "", "7", *link)
    wheels = [
        write_wheel(tmp_path, "top", module, metadata="Requires-Dist: Base_Lib\n"),
        write_wheel(tmp_path, "base_lib", module),
    ]
    assert "2 copies" in rockpack("build", *wheels, status=3).stderr
    assert record_of(tmp_path / "dist", "top*")["sibling_files"] == [only(tmp_path / "dist", "*.whl").name]
