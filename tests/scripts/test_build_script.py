"""scripts/build.sh shows its progress, on a made-up project whose steps cost nothing."""

import os
import pty
import re
import shutil
import subprocess

import pytest

from kit.programs import run
from kit.store import SOURCE

PROJECT = """
cmake_minimum_required(VERSION 3.25)
project(steps NONE)
foreach(step RANGE 1 200)
  add_custom_target(step${step} ALL true)
endforeach()
add_custom_target(faulty sh -c "echo a.cc: error: no such type && false" VERBATIM)
"""


@pytest.fixture
def script(tmp_path):
    (tmp_path / "scripts").mkdir()
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    shutil.copy(SOURCE / "CMakePresets.json", tmp_path)
    return shutil.copy(SOURCE / "scripts/build.sh", tmp_path / "scripts")


def test_a_log_gets_a_few_lines_from_start_to_end(script):
    lines = run(script, "release").stdout.splitlines()
    steps = [int(step) for step in re.findall(r"\[(\d+)/200\]", "\n".join(lines))]
    assert steps == [1, *range(10, 201, 10)] and len(lines) == len(steps)


def test_a_log_gets_each_error_and_the_build_fails(script):
    assert "a.cc: error: no such type" in run(script, "release", "faulty", status=1).stdout.splitlines()


def test_a_terminal_gets_every_step_on_one_line(script):
    reader, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([script, "release"], stdout=terminal, env={"TERM": "xterm"}) as build:
        os.close(terminal)
        with pytest.raises(OSError):  # This is how a terminal says that its last writer has gone.
            while True:
                shown += os.read(reader, 4096)
    os.close(reader)
    assert build.returncode == 0
    assert b"[7/200]" in shown and b"[200/200]" in shown and shown.count(b"\n") == 1
