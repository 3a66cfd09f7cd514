"""What a second build into a dist does to the first."""

import json
import os
import signal
import subprocess

import pytest

from kit.device_code import code_object
from kit.programs import ROCKPACK, only, wait_until
from kit.projects import write_config
from kit.wheels import compile_module, library, write_wheel

LOAD = ["--verify", "load"]


def verdicts(rockpack, *words):
    rows = json.loads(rockpack("status", "dist", "--json", *words, status=(0, 5)).stdout)["rows"]
    return sorted((row["name"], row["gpu"], row["verdict"]) for row in rows)


def sound(folder, name="app", **more):
    return write_wheel(folder / "in", name, compile_module(folder, "", "1"), **more)


def lacking_a_library(folder):
    gone = library(folder / "gone", "libgone.so", "int gone() { return 1; }")[0]
    write_wheel(folder / "in", "app", compile_module(folder, "int gone();", "gone()", gone))
    gone.unlink()


def lacking_a_symbol(folder):
    """It also needs a newer glibc, so its file has another name."""
    module = compile_module(folder, "#include <unistd.h>\nint gone();", "gone() + gettid()")
    write_wheel(folder / "in", "app", module)


@pytest.mark.parametrize(
    ("spoil", "status"),
    [
        (lacking_a_library, 1),
        (lacking_a_symbol, 3),
        (lambda folder: only(folder, "in/app-*").write_text("no zip"), 1),
        (lambda folder: only(folder, "in/app-*").unlink(), 1),
    ],
    ids=["staging", "a static check", "a damaged input", "no input"],
)
def test_the_earlier_build_is_held_until_one_succeeds(rockpack, publish, tmp_path, spoil, status):
    sound(tmp_path)
    rockpack("build", sound(tmp_path, "other"))
    write_config(tmp_path, {"wheel": "in/app-*.whl"})
    rockpack("build")
    spoil(tmp_path)
    rockpack("build", status=status)
    assert "from before a build that failed" in publish("dist", status=5).stdout
    assert [path.name.split("-")[0] for path in tmp_path.glob("channel/simple/*/*.whl")] == ["other"]

    sound(tmp_path)
    rockpack("build")
    assert verdicts(rockpack) == [("app", "none", "passed"), ("other", "none", "passed")]


def test_so_it_is_if_the_build_is_killed(rockpack, tmp_path):
    wheel = sound(tmp_path)
    rockpack("build", wheel)
    python = tmp_path / "slow-python"
    python.write_text(f"#!/bin/sh\ntouch {tmp_path}/began\nsleep 60\n")
    python.chmod(0o755)
    with subprocess.Popen([ROCKPACK, "build", wheel, "--python", python], cwd=tmp_path) as build:
        wait_until((tmp_path / "began").exists)
        build.send_signal(signal.SIGKILL)
    assert verdicts(rockpack) == [("app", "none", "build_failed"), ("app", "none", "held")]


def test_a_dry_run_and_another_python_or_version_hold_nothing(rockpack, tmp_path):
    rockpack("build", sound(tmp_path))
    for more in [{"version": "2.0"}, {"tag": "cp312-abi3-linux_x86_64"}]:
        module = compile_module(tmp_path, "int gone();", "gone()")
        rockpack("build", write_wheel(tmp_path / "more", "app", module, **more), status=3)
    lacking_a_library(tmp_path)
    rockpack("build", only(tmp_path, "in/*"), "--dry-run", status=1)
    assert [verdict for _, _, verdict in verdicts(rockpack)] == ["build_failed", "build_failed", "passed"]


def with_kernels(folder, *gpus):
    return write_wheel(folder, "app", None, {f"app/{gpu}.hsaco": code_object(gpu) for gpu in gpus})


@pytest.mark.parametrize("flags", [[], ["--split-gpus"]])
def test_a_build_never_replaces_one_for_a_gpu_that_it_lacks(rockpack, tmp_path, flags):
    words = ["build", with_kernels(tmp_path, "gfx90a", "gfx1030"), *flags, *LOAD, "--gpu"]
    rockpack(*words, "gfx90a")
    before = {path: path.read_bytes() for path in (tmp_path / "dist").rglob("*") if path.is_file()}
    assert "is for gfx90a, and this build of it is not" in rockpack(*words, "gfx1030", status=2).stderr
    assert before == {path: path.read_bytes() for path in (tmp_path / "dist").rglob("*") if path.is_file()}
    rockpack(*words, "gfx90a,gfx1030")
    rockpack("status", "dist", "--waive", "gfx90a,gfx1030=no runner")


def test_that_holds_for_gpus_that_nobody_named(rockpack, tmp_path):
    rockpack("build", with_kernels(tmp_path, "gfx90a"), *LOAD)
    rockpack("build", with_kernels(tmp_path, "gfx1030"), *LOAD, status=2)
    rockpack("build", with_kernels(tmp_path, "gfx90a", "gfx1030"), *LOAD)
    rockpack("build", with_kernels(tmp_path, "gfx90a", "gfx1030"), *LOAD, "--gpu", "gfx1030")


def test_a_gpu_that_failed_can_be_left_out(rockpack, tmp_path):
    words = ["build", with_kernels(tmp_path, "gfx90a"), "--split-gpus", *LOAD, "--gpu"]
    rockpack(*words, "gfx90a,gfx1030", status=3)
    rockpack(*words, "gfx90a")
    rockpack("status", "dist", "--waive", "gfx90a=no runner")


def test_a_device_package_that_the_dist_has_lost_is_held_by_name(rockpack, publish, tmp_path):
    wheel = with_kernels(tmp_path, "gfx90a", "gfx1030")
    rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a,gfx1030", *LOAD)
    for path in list(tmp_path.glob("dist/**/*gfx1030*")):
        path.unlink()
    waiver = ["--waive", "gfx90a,gfx1030=no runner"]
    assert ("app-device-gfx1030", "gfx1030", "held") in verdicts(rockpack, *waiver)
    assert "published 2 packages" in publish("dist", *waiver, status=5).stdout


@pytest.mark.parametrize(("init", "verdict"), [(b"", "passed"), (b"raise Exception()", "failed")])
def test_a_rebuild_under_another_name_takes_the_earlier_ones_place(rockpack, tmp_path, init, verdict):
    rockpack("build", sound(tmp_path))
    earlier = only(tmp_path, "dist/*.whl")
    newer = compile_module(tmp_path, "#include <unistd.h>", "gettid()")
    rockpack("build", write_wheel(tmp_path / "in", "app", newer, {"app/__init__.py": init}), status=(0, 3))
    assert not earlier.exists() and verdicts(rockpack) == [("app", "none", verdict)]


def test_builds_from_inputs_for_two_platforms_both_stay(rockpack, tmp_path):
    rockpack("build", sound(tmp_path))
    newer = compile_module(tmp_path, "#include <unistd.h>", "gettid()")
    rockpack("build", write_wheel(tmp_path / "in", "app", newer, tag="cp311-abi3-manylinux_2_34_x86_64"))
    assert verdicts(rockpack) == [("app", "none", "passed")] * 2
