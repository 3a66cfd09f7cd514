"""Runs programs, and fails with their output when they end otherwise than expected."""

import os
import subprocess
import time
from collections.abc import Callable, Collection, Mapping
from pathlib import Path

from kit.store import BUILD

ROCKPACK = BUILD / "bin/rockpack"
PYTHON = Path("/usr/bin/python3")


def run(
    *command: object,
    status: int | Collection[int] | None = 0,
    env: Mapping[str, object] | None = None,
    cwd: Path | None = None,
    stdin: str | None = None,
    timeout: float = 900,
    may_crash: bool = False,
) -> subprocess.CompletedProcess[str]:
    """`env` is added to ours, and a value of None removes a variable.

    `status` holds the exit codes to accept. None accepts any, but death by a signal only with `may_crash`.
    """
    merged = {**os.environ, **(env or {})}
    result = subprocess.run(
        [str(word) for word in command],
        env={name: str(value) for name, value in merged.items() if value is not None},
        cwd=cwd,
        input=stdin or "",
        timeout=timeout,
        capture_output=True,
        text=True,
        errors="replace",
    )
    if status is None:
        is_expected = may_crash or result.returncode >= 0
    else:
        is_expected = result.returncode in ([status] if isinstance(status, int) else status)
    if not is_expected:
        wanted = "an exit code" if status is None else status
        raise AssertionError(
            f"{result.args} ended with {result.returncode}, not {wanted}:\n"
            f"{result.stdout[-3000:]}\n{result.stderr[-5000:]}"
        )
    return result


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)


def dynamic_entries(path: Path, tag: str) -> list[str]:
    """What readelf shows for NEEDED, SONAME, RPATH or RUNPATH."""
    lines = run("readelf", "--wide", "--dynamic", path).stdout.splitlines()
    return [line[line.index("[") + 1 : line.rindex("]")] for line in lines if f"({tag})" in line]


def only(folder: Path, pattern: str) -> Path:
    """The one path that matches."""
    matches = sorted(folder.glob(pattern))
    if len(matches) != 1:
        raise AssertionError(f"{folder}/{pattern} matches {matches}")
    return matches[0]
