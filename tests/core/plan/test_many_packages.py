"""Each walk over the packages visits each once, however many paths lead to it."""

import json
import os
import signal
import subprocess

import pytest

from kit.cases import case
from kit.conda import write_files
from kit.programs import ROCKPACK, run, wait_until
from kit.projects import write_config
from kit.releases import as_hip
from kit.wheels import compile_library

COUNT = 100


def write_diamonds(folder, **keys):
    """Layers of two packages, each of which requires both of the layer below. That makes 2**49 paths."""
    packages = []
    for number in range(COUNT):
        write_files(folder, {f"p{number}/share/p{number}/data": "x"})
        layer = number - number % 2
        below = [f"p{other}" for other in (layer - 2, layer - 1) if other >= 0]
        packages.append(
            {"name": f"p{number}", "files": {f"p{number}/": "."}, "options": {"wheel": {"requires": below}}}
        )
    write_config(folder, *packages, **keys)


@pytest.fixture
def capped(tmp_path):
    """Only work that grows with the number of paths reaches this limit."""
    return lambda *words, **options: run("prlimit", "--cpu=120", ROCKPACK, *words, cwd=tmp_path, **options)


def test_diamonds_are_planned(capped, tmp_path):
    write_diamonds(tmp_path)
    assert len(json.loads(capped("build", "--dry-run", "--json").stdout)["plans"]) == COUNT


def test_diamonds_are_built_judged_and_given_jobs(capped, tmp_path):
    channels = {"unchecked": {"url": "unchecked", "require": "static"}}
    write_diamonds(tmp_path, channels=channels, verify={"runners": {"gfx90a": "big"}})
    capped("build", "--verify", "static")
    assert len(list(tmp_path.glob("dist/*.whl"))) == COUNT
    rows = json.loads(capped("status", "dist", "--to", "unchecked", "--json").stdout)["rows"]
    assert [row["verdict"] for row in rows] == ["passed"] * COUNT

    as_hip(tmp_path / "dist", "gfx90a")
    rows = json.loads(capped("status", "dist", "--json", status=5).stdout)["rows"]
    assert [row["verdict"] for row in rows] == ["not_run"] * COUNT
    (job,) = json.loads(capped("matrix", "dist").stdout)["include"]
    assert len(job["files"]) == COUNT


def test_a_failure_at_the_bottom_stops_all_above_it(capped, tmp_path):
    write_diamonds(tmp_path)
    compile_library(tmp_path / "p0/lib/libfaulty.so", "int absent(); int f() { return absent(); }")
    errors = capped("build", "--verify", "static", status=3).stderr
    assert errors.count("was not written") == COUNT - 1
    assert [path.name.split("-")[0] for path in tmp_path.glob("dist/*.whl")] == ["p1"]


def test_ctrl_c_ends_planning(tmp_path):
    """Planning runs patchelf, so one that hangs shows that planning is under way."""
    started = tmp_path / "started"
    write_files(tmp_path, {"bin/patchelf": f'#!/bin/sh\ntouch "{started}"\nexec sleep 600\n'})
    write_config(tmp_path, {"wheel": case("helper")}, elf_editor="patchelf")
    env = {**os.environ, "PATH": f"{tmp_path}/bin:/usr/bin:/bin"}
    with subprocess.Popen([ROCKPACK, "build"], cwd=tmp_path, env=env) as build:
        wait_until(started.exists)
        build.send_signal(signal.SIGINT)
        assert build.wait(60) == -signal.SIGINT
    assert not (tmp_path / "dist").exists()
