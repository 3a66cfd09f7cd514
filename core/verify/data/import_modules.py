"""The probe's counterpart inside Python. core/verify/probe_run.h describes its two arguments."""

from __future__ import annotations

import _imp
import importlib
import importlib.machinery
import os
import sys
import traceback

FLAGS = {"open": os.RTLD_NOW, "lazy": os.RTLD_LAZY, "share": os.RTLD_LAZY | os.RTLD_GLOBAL}
PROCESS = os.getpid()


def tell(event: str, subject: str = "", text: str = "") -> None:
    # A library that forks while it loads must not make two of us.
    if os.getpid() != PROCESS:
        os._exit(0)
    with open(sys.argv[2], "ab") as report:
        report.write(
            b"".join(os.fsencode(field.replace("\0", "")) + b"\0" for field in (event, subject, text))
        )


def open_library(path: str, flags: int) -> None:
    """Goes through the importer, since ctypes would bring libraries of its own, and is not always built."""
    usual_flags = sys.getdlopenflags()
    sys.setdlopenflags(flags)
    try:
        _imp.create_dynamic(importlib.machinery.ModuleSpec("no_such_module", None, origin=path))
    except ImportError as error:
        if "PyInit_no_such_module" not in str(error):
            raise
    finally:
        sys.setdlopenflags(usual_flags)


def cycle_of(error: Exception) -> str:
    """Names the Python modules that were being imported when an import cycle broke, the innermost first."""
    if "partially initialized module" not in str(error):
        return ""
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    names = [
        frame.f_globals.get("__name__", "")
        for frame in reversed(frames)
        if frame.f_code.co_name == "<module>"
    ]
    return f"; the cycle passes through {' '.join(names)}" if names else ""


def lack_behind(error: BaseException) -> str:
    """Packages often put an ImportError with their own advice in the place of Python's."""
    cause = error.__cause__ or error.__context__
    if cause is None or not isinstance(error, ImportError) or "No module named" in str(error):
        return ""
    return f"; {cause}" if isinstance(cause, ModuleNotFoundError) else lack_behind(cause)


def main() -> None:
    tell("started")
    with open(sys.argv[1], "rb") as job:
        words = os.fsdecode(job.read()).split("\0")
    for index in range(0, len(words) - 1, 2):
        verb, subject = words[index : index + 2]
        tell("begin", subject)
        try:
            if verb == "import":
                importlib.import_module(subject)
            else:
                open_library(subject, FLAGS[verb])
            tell("done", subject)
        except Exception as error:
            traceback.print_exc()
            tell("failed", subject, f"{type(error).__name__}: {error}{lack_behind(error)}{cycle_of(error)}")
    with open("/proc/self/maps", "rb") as maps:
        for fields in (line.rstrip(b"\n").split(None, 5) for line in maps):
            if len(fields) == 6 and b"x" in fields[1] and fields[5].startswith(b"/"):
                tell("mapped", os.fsdecode(fields[5]))
    tell("finished")


main()
