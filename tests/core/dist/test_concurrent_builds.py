"""Programs that change one dist at once take turns."""

import contextlib
import fcntl
import hashlib
import os
import random
import signal
import subprocess
from pathlib import Path

import pytest

from kit.cases import case
from kit.conda import records
from kit.programs import PYTHON, ROCKPACK, only, wait_until
from kit.projects import record_of
from kit.releases import folder_files
from kit.wheels import write_wheel

CONDA = ["--format", "conda", "--verify", "static"]
ROUNDS = 40


def start(folder, *words):
    return subprocess.Popen([ROCKPACK, *words], cwd=folder)


def build_at_once(folder, wheels, dist):
    builds = [start(folder, "build", wheel, *CONDA, "--no-cache", "-o", dist) for wheel in wheels]
    return [build.wait() for build in builds]


def test_the_index_lists_every_builds_package(tmp_path):
    names = [f"pkg{number}" for number in range(6)]
    wheels = [write_wheel(tmp_path, name, None, tag="py3-none-any") for name in names]
    for number in range(ROUNDS):
        dist = tmp_path / f"dist{number}"
        assert build_at_once(tmp_path, wheels, dist) == [0] * len(wheels)
        assert sorted(each["name"] for each in records(dist / "conda", "noarch").values()) == names


def test_of_builds_of_one_file_the_record_and_the_index_describe_the_one_that_stays(tmp_path):
    contents = [{"same/data": random.Random(number).randbytes(1000)} for number in range(6)]
    wheels = [
        write_wheel(tmp_path / f"in{number}", "same", None, files, tag="py3-none-any")
        for number, files in enumerate(contents)
    ]
    for number in range(ROUNDS):
        dist = tmp_path / f"dist{number}"
        assert build_at_once(tmp_path, wheels, dist) == [0] * len(wheels)
        archive = only(dist, "conda/noarch/*.conda")
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        assert record_of(dist)["archive"]["sha256"] == digest
        assert records(dist / "conda", "noarch")[archive.name]["sha256"] == digest


def state_of(dist):
    """Drafts have hidden names, and evidence and logs replace nothing."""
    files = folder_files(dist).items()
    return {name: data for name, data in files if "/." not in "/" + name and not name.startswith("evidence/")}


def has_open(process, path):
    for descriptor in Path(f"/proc/{process.pid}/fd").glob("*"):
        with contextlib.suppress(OSError):
            if descriptor.samefile(path):
                return True
    return False


@contextlib.contextmanager
def kept_waiting(dist, *words):
    """Starts rockpack while the dist's lock is held, and sees that the dist stays as it is."""
    before, path = state_of(dist), dist / "manifest/.lock"
    with open(path, "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        process = start(dist.parent, *words)
        wait_until(lambda: process.poll() is not None or has_open(process, path))
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.5)
        assert process.returncode is None, "it did not wait for the lock"
        yield process
        assert state_of(dist) == before
        os.unlink(path)


@pytest.fixture
def dist(rockpack, tmp_path):
    rockpack("build", case("aborts"), *CONDA)
    return tmp_path / "dist"


def listed(dist):
    return sorted(each["name"] for each in records(dist / "conda").values())


def test_a_build_waits_for_the_lock(dist):
    with kept_waiting(dist, "build", case("helper"), *CONDA) as build:
        assert listed(dist) == ["aborts"]
    assert build.wait(120) == 0
    assert listed(dist) == ["aborts", "helper"]
    assert not (dist / "manifest/.lock").exists()


def test_verify_waits_for_the_lock_before_it_moves_a_package(dist):
    with kept_waiting(dist, "verify", "--level", "load", "--python", PYTHON) as verify:
        assert listed(dist) == ["aborts"]
    assert verify.wait(120) == 3
    assert listed(dist) == [] and only(dist, "broken/conda/*/*.conda")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_wait(dist, number):
    with kept_waiting(dist, "build", case("helper"), *CONDA) as build:
        build.send_signal(number)
        assert build.wait(120) == -number
    assert not list(dist.rglob("*helper*"))
