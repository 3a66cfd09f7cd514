"""Things that are slow to make are made once, and kept between runs."""

import fcntl
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from kit.recipes import recipe_key

SOURCE = Path(__file__).resolve().parents[2]
BUILD = (SOURCE / os.environ.get("ROCKPACK_BUILD", "build/test")).resolve()
CACHE_HOME = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
# Set, so that child processes share it though the tests change XDG_CACHE_HOME.
STORE = Path(os.environ.setdefault("ROCKPACK_TEST_STORE", str(CACHE_HOME / "rockpack-tests")))


def made_once(name: str, make: Callable[[Path], object]) -> Path:
    """The folder that `make` creates. It is made again when `make`, or anything that it uses, is edited."""
    group, _, last = name.rpartition("/")
    return made_once_at(Path(group, recipe_key(make), last), make)


def made_once_at(name: Path, make: Callable[[Path], object]) -> Path:
    """For a name that itself says all that the folder holds.

    The folder is made in place, because libraries record where they were built.
    """
    folder = STORE / name
    folder.parent.mkdir(parents=True, exist_ok=True)
    finished = folder.with_name(folder.name + ".finished")
    with open(folder.with_name(folder.name + ".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (finished.exists() and folder.exists()):
            finished.unlink(missing_ok=True)
            shutil.rmtree(folder, ignore_errors=True)
            make(folder)
            finished.touch()
    return folder
