"""A rerun removes what a killed run left, and nothing that a live one uses."""

import os
import random
import signal
import subprocess
from contextlib import contextmanager

import pytest

from kit.programs import ROCKPACK, wait_until
from kit.verifying import build, plain_wheel, write_config


@contextmanager
def stopped_with(folder, pattern, *words, **options):
    """Freezes the program while such a path exists, and kills it afterwards."""
    with subprocess.Popen([ROCKPACK, *words], cwd=folder, start_new_session=True, **options) as process:

        def is_caught():
            process.send_signal(signal.SIGSTOP)
            os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
            return list(folder.glob(pattern)) or process.send_signal(signal.SIGCONT)

        try:
            wait_until(is_caught)
            yield sorted(folder.glob(pattern))
        finally:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def big(tmp_path):
    (tmp_path / "prefix/share").mkdir(parents=True)
    (tmp_path / "prefix/share/big").write_bytes(random.Random(1).randbytes(60 << 20))
    packages = [{"name": "big", "files": {"prefix/": "."}}]
    write_config(tmp_path, version="1.0", compression="fast", packages=packages)


def test_a_build(rockpack, big, tmp_path):
    with stopped_with(tmp_path, "dist/.*.part", "build", "--no-cache") as parts:
        build(tmp_path, plain_wheel(tmp_path / "in"))
        assert all(part.exists() for part in parts)
    rockpack("build", "--no-cache")
    assert not list(tmp_path.glob("dist/**/*.part"))


def test_a_publish(rockpack, publish, key, big, tmp_path):
    rockpack("build", "--no-cache")
    with stopped_with(tmp_path, "channel/simple/big/.*.part", "publish", "dist", "--key", key) as parts:
        assert parts
    publish("dist")
    assert not list(tmp_path.glob("channel/**/*.part"))


def test_a_verify(rockpack, tmp_path):
    build(tmp_path, plain_wheel(tmp_path / "in"))
    (tmp_path / "tmp/rockpack-notes").mkdir(parents=True)
    env = {"TMPDIR": str(tmp_path / "tmp")}
    with stopped_with(tmp_path, "tmp/*.tmp/*", "verify", "dist", env=os.environ | env) as files:
        rockpack("verify", "dist", env=env)
        assert files[0].parent.exists()
    rockpack("verify", "dist", env=env)
    assert [path.name for path in (tmp_path / "tmp").iterdir()] == ["rockpack-notes"]


def test_what_another_machine_left_goes_after_a_day(tmp_path):
    """A lock may not reach across a shared file system."""
    (tmp_path / "dist").mkdir()
    old, new = (tmp_path / f"dist/.rockpack-00000000-{digit * 16}.part" for digit in "01")
    new.touch()
    old.touch()
    os.utime(old, (0, old.stat().st_mtime - 25 * 3600))
    build(tmp_path, plain_wheel(tmp_path / "in"))
    assert (old.exists(), new.exists()) == (False, True)
