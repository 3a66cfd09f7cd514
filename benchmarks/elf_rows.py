"""`rockpack elf` beside patchelf, flag by flag."""

import os
import shutil
import statistics
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.bench import Bench
from kit.clients import client
from kit.programs import ROCKPACK, run
from kit.sandbox import LIBRARIES
from kit.wheels import compile_library, compile_program

LONG_PATH = "$ORIGIN/../" + "lib/" * 30
SOURCE = '#include <cstdio>\nint main() { return puts(""); }'
FOR_PROGRAMS = [("--print-interpreter",), ("--set-interpreter", "/opt/toolchain/lib64/ld-linux-x86-64.so.2")]
FOR_LIBRARIES = [
    ("--print-rpath",),
    ("--print-soname",),
    ("--print-needed",),
    ("--print-execstack",),
    ("--print-os-abi",),
    ("--set-rpath", LONG_PATH),
    ("--force-rpath", "--set-rpath", LONG_PATH),
    ("--add-rpath", LONG_PATH),
    ("--remove-rpath",),
    ("--shrink-rpath",),
    ("--set-soname", "libwith-a-longer-name.so.1"),
    ("--add-needed", "libextra.so.1"),
    ("--remove-needed", "libc.so.6"),
    ("--replace-needed", "libc.so.6", "libc-0123abcd.so.6"),
    ("--set-execstack",),
    ("--clear-execstack",),
    ("--set-os-abi", "freebsd"),
    ("--no-default-lib",),
    ("--add-debug-tag",),
    ("--clear-symbol-version", "__cxa_finalize"),
]


def seconds(command: Sequence[object], original: Path, copy: Path) -> float:
    """Runs it on a new copy. The other rows' way of timing costs more than these commands do."""
    copy.unlink(missing_ok=True)
    shutil.copy(original, copy)
    words = [str(word) for word in (*command, copy)]
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(words[0], words, {}, file_actions=quiet), 0)
    elapsed = time.perf_counter() - start
    if status != 0:
        raise AssertionError(f"{words} failed")
    return elapsed


def speed_over_patchelf(flags: Sequence[object], original: Path, copy: Path, repeats: int) -> float:
    """The two take turns, and their medians are compared."""
    commands = ([client("patchelf"), *flags], [ROCKPACK, "elf", *flags])
    rounds = [[seconds(command, original, copy) for command in commands] for _ in range(repeats)]
    theirs, ours = (statistics.median(times) for times in zip(*rounds, strict=True))
    return float(theirs / ours)


def rename_every_symbol(library: Path, names: Path) -> tuple[object, ...]:
    lines = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", library).stdout.splitlines()
    names.write_text("".join(f"{name} t{name}\n" for name in {line.split("@")[0] for line in lines}))
    return ("--rename-dynamic-symbols", names)


def each_flag(bench: Bench) -> None:
    with bench.scratch() as folder:
        copy = folder / "copy"
        small = compile_library(folder / "small.so", SOURCE, "-Wl,-soname,small.so,-rpath,/opt/lib")
        libraries = {
            "a 16 kB library": (small, 50),
            "a 2 MB library": (LIBRARIES / "libstdc++.so.6", 15),
            "a 117 MB library": (LIBRARIES / "libLLVM-15.so.1", 3),
        }
        races = [
            (label, flags, library, repeats)
            for label, (library, repeats) in libraries.items()
            for flags in [*FOR_LIBRARIES, rename_every_symbol(library, folder / label)]
        ]
        program = compile_program(folder / "program", SOURCE)
        races += [("a 16 kB program", flags, program, 50) for flags in FOR_PROGRAMS]
        for label, flags, original, repeats in races:
            speed = speed_over_patchelf(flags, original, copy, repeats)
            bench.report.goal(f"`elf {flags[0]}` on {label}: speed over patchelf", speed, least=1)
