"""Times whole processes."""

import os
import sys
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from kit.programs import run


@dataclass(frozen=True)
class Run:
    label: str
    wall: float
    cpu: float
    peak: int
    written: int
    size: int = 0


def measure(
    label: str,
    *command: object,
    env: Mapping[str, object] | None = None,
    log: Path | None = None,
    cwd: Path | None = None,
) -> Run:
    """Children count too. GNU time starts it, since a child of ours would inherit our peak memory.

    `log` gets its stderr.
    """
    # An earlier run's writing must not be charged to this one.
    os.sync()
    with tempfile.NamedTemporaryFile("r") as usage:
        start = time.perf_counter()
        result = run(
            "/usr/bin/time", "-o", usage.name, "-f", "%U %S %M %O", *command, env=env, cwd=cwd, timeout=3600
        )
        wall = time.perf_counter() - start
        user, system, kibibytes, blocks = usage.read().split()
    if log:
        log.write_text(result.stderr)
    print(f"{time.strftime('%T')} {label}: {wall:.2f} s", file=sys.stderr, flush=True)
    return Run(label, wall, float(user) + float(system), int(kibibytes) * 1024, int(blocks) * 512)


def read_through(*paths: Path) -> None:
    """Brings files into the page cache, so that whoever goes first does not pay for the disk."""
    for path in paths:
        with path.open("rb") as file:
            while file.read(1 << 24):
                pass


def size_under(folder: Path, *patterns: str) -> int:
    return sum(
        path.stat().st_size for pattern in patterns for path in folder.rglob(pattern) if path.is_file()
    )
