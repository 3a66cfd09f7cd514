"""The record is the whole input to verification: its waivers and rules travel with the dist."""

import json
import shutil

import pytest

from kit.device_code import code_object
from kit.projects import write_config
from kit.releases import record_run
from kit.wheels import compile_library, write_wheel

TRAP = "[[gnu::constructor]] static void trap() { __builtin_trap(); }"
WAIVER = {"waive_load": [{"library": "libtrap.so", "reason": "only a debugger loads it"}]}


@pytest.fixture
def wheel(tmp_path):
    trap = compile_library(tmp_path / "libtrap.so", TRAP).read_bytes()
    return write_wheel(tmp_path / "in", "app", None, {"app/libtrap.so": trap})


def test_waivers_reach_a_runner_and_the_next_channel(rockpack, publish, key, wheel, tmp_path):
    write_config(tmp_path, verify=WAIVER)
    rockpack("build", wheel, "--verify", "static")
    (tmp_path / "rockpack.yaml").unlink()
    rockpack("verify", "dist", "--level", "load")
    publish("dist")
    rockpack("promote", "1.0", "--version", "2.0", "--from", "channel", "--to", "next", "--key", key)


def test_a_waiver_that_comes_after_the_build_does_not_count(rockpack, wheel, tmp_path):
    rockpack("build", wheel, "--verify", "static")
    write_config(tmp_path, verify=WAIVER)
    said = rockpack("verify", "dist", "--level", "load", status=3).stderr
    assert "these are not among them: waive_load libtrap.so" in said


def test_a_pass_under_a_waiver_ends_with_the_waiver(rockpack, wheel, tmp_path):
    write_config(tmp_path, verify=WAIVER)
    rockpack("build", wheel)
    write_config(tmp_path)
    rockpack("build", wheel, "--verify", "static")
    assert "it ran under `waive_load libtrap.so`" in rockpack("status", "dist", status=5).stdout


def test_rules_travel_too(rockpack, tmp_path):
    wheel = write_wheel(tmp_path, "app", None, {f"app/{gpu}.hsaco": code_object(gpu) for gpu in ["gfx90a", "gfx1030"]})
    write_config(tmp_path, gpus=["lab"], rules={"families": [{"name": "lab", "members": ["gfx90a", "gfx1030"]}]})
    rockpack("build", wheel, "--verify", "static")
    runner = tmp_path / "runner"
    dist = shutil.copytree(tmp_path / "dist", runner / "dist")
    rockpack("verify", "dist", "--level", "load", "--gpu", "lab", cwd=runner)
    rockpack("inspect", "dist", cwd=runner)
    rockpack("status", "dist", "--waive", "lab=no runner", cwd=runner)

    # Another config's family of that name does not take the place of the build's.
    write_config(runner, rules={"families": [{"name": "lab", "members": ["gfx90a"]}]})
    record_run(dist, "app", "gfx90a")
    (row,) = json.loads(rockpack("status", "dist", "--json", cwd=runner, status=5).stdout)["rows"]
    assert "not run for gfx1030" in row["reason"]
