"""Runs programs, and fails with their output when they end otherwise than expected."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from kit.store import BUILD

ROCKPACK = BUILD / "bin/rockpack"
PYTHON = Path("/usr/bin/python3")


def run(
    *command: object,
    status: int | None = 0,
    env: Mapping[str, object] | None = None,
    cwd: Path | None = None,
    stdin: str | None = None,
    timeout: float = 900,
) -> subprocess.CompletedProcess[str]:
    """`env` is added to ours, and a value of None removes a variable. A status of None accepts any."""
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
    if status is not None and result.returncode != status:
        raise AssertionError(
            f"{result.args} ended with {result.returncode}, not {status}:\n"
            f"{result.stdout[-3000:]}\n{result.stderr[-5000:]}"
        )
    return result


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
