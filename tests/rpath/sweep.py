#!/usr/bin/python3
"""Compares rockpack with the real loader, readelf, strip and patchelf on copies of many ELF files.

Nothing that is swept is run: the copies have no execute permission, and the loader only traces them.
"""

import argparse
import os
import random
import re
import shutil
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from kit.clients import client, environment
from kit.programs import ROCKPACK, run

LOADER = Path("/lib64/ld-linux-x86-64.so.2")
# The loader maps and relocates, but runs no constructor, IFUNC resolver or main. `--list` would only map.
TRACE_MODE = {"LD_TRACE_LOADED_OBJECTS": "1", "LD_BIND_NOW": "1", "LD_WARN": "1"}
LIBC = Path("/lib/x86_64-linux-gnu/libc.so.6")
SYSTEM = [Path("/usr", name) for name in ("bin", "sbin", "lib", "libexec")]
MARKER = "libadded-by-the-sweep.so"
RENAMED_LIBC = "libc-renamed-by-the-sweep.so.6"


@dataclass
class Outcome:
    counts: Counter[str] = field(default_factory=Counter)
    faults: list[str] = field(default_factory=list)


@dataclass
class Trace:
    libraries: list[Path]
    missing: set[str]
    complaints: set[str]
    finished: bool


@dataclass
class Reading:
    text: str
    symbols: str
    complaints: set[str]


def is_native(path: Path) -> bool:
    """A 64-bit x86 library or program."""
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        header = file.read(20)
    return header[:5] == b"\x7fELF\x02" and header[16:] in (b"\x02\0\x3e\0", b"\x03\0\x3e\0")


def find_files(roots: list[Path]) -> Iterator[Path]:
    yield from filter(is_native, roots)
    for root in roots:
        for folder, subfolders, names in os.walk(root):
            subfolders[:] = sorted(set(subfolders) - {"include", "__pycache__"})
            yield from filter(is_native, (Path(folder, name) for name in sorted(names)))


def trace(path: Path) -> Trace:
    result = run(LOADER, path, env=TRACE_MODE, status=None, may_crash=True)
    found = re.findall(r"^\t(?:.* => )?(/.*) \(0x\w+\)$", result.stdout, re.MULTILINE)
    missing = re.findall(r"^\t(.*) => not found$", result.stdout, re.MULTILINE)
    return Trace(real_paths(found), set(missing), set(result.stderr.splitlines()), result.returncode == 0)


def check_trace_mode(scratch: Path) -> None:
    """Were this program run, the loader would end it for the missing symbol; a trace only remarks on it."""
    program = scratch / "canary"
    run(
        "gcc",
        "-shared",
        "-fPIC",
        "-xc",
        "-",
        "-o",
        scratch / "libcanary.so",
        stdin="int missing(void); int f(void) { return missing(); }",
    )
    flags = [scratch / "libcanary.so", "-Wl,--allow-shlib-undefined"]
    run(
        "gcc",
        "-xc",
        "-",
        "-xnone",
        "-o",
        program,
        *flags,
        stdin="int f(void); int main(void) { return f(); }",
    )
    traced = trace(program)
    if not traced.finished or "undefined symbol: missing" not in str(traced.complaints):
        raise RuntimeError(f"{LOADER} has no trace mode that is safe to sweep with")


def real_paths(paths: list[str]) -> list[Path]:
    """Without the loader, which lists itself whether or not it is needed."""
    return [real for path in paths if (real := Path(path).resolve()) != LOADER.resolve()]


def read(path: Path) -> Reading:
    result = run("readelf", "-W", "--lint", "-hlSdnV", "--dyn-syms", path, status=None, may_crash=True)
    symbols = re.search(r"^Symbol table .*?(\n\n|\Z)", result.stdout, re.MULTILINE | re.DOTALL)
    complaints = {re.sub(r"0x\w+|\d+", "N", line) for line in result.stderr.splitlines()}
    return Reading(result.stdout, symbols[0] if symbols else "", complaints)


def mirror(folder: Path, scratch: Path) -> Path:
    """A new folder from which every relative path leads where it does from `folder`."""
    real, copy = Path("/"), scratch
    for step in [*folder.parts[1:], ""]:
        copy.mkdir(exist_ok=True)
        for name in set(os.listdir(real)) - {step}:
            (copy / name).symlink_to(real / name)
        real, copy = real / step, copy / step
    return copy


class Sweep:
    def __init__(self, scratch: Path) -> None:
        check_trace_mode(scratch)
        self.scratch = scratch
        self.patchelf = client("patchelf")
        self.extras = scratch / "a-folder-with-a-name-longer-than-any-that-a-file-has-room-for"
        self.extras.mkdir()
        run("gcc", "-shared", "-nostdlib", "-xc", "-", "-o", self.extras / MARKER, stdin="int added;")
        (self.extras / RENAMED_LIBC).symlink_to(LIBC)
        (self.extras / "loader").symlink_to(LOADER)

    def check_folder(self, originals: list[Path]) -> Outcome:
        outcome = Outcome()
        with tempfile.TemporaryDirectory(dir=self.scratch) as scratch:
            folder = Path(scratch)
            if "ORIGIN" in run("readelf", "-Wd", *originals, status=None).stdout:
                folder = mirror(originals[0].parent.resolve(), folder)
            copy = folder / "copy-under-sweep"
            for original in originals:
                shutil.copyfile(original, copy)
                outcome.faults += [
                    f"{original}: {fault}" for fault in self.check(original, copy, outcome.counts)
                ]
                copy.unlink()
        return outcome

    def check(self, original: Path, copy: Path, counts: Counter[str]) -> Iterator[str]:
        before = read(copy)
        is_program = bool(re.search(r"Type: +EXEC|Flags:.* PIE", before.text))
        has_loader = "Requesting program interpreter" in before.text
        if not is_program and "Dynamic section" not in before.text:
            return  # Split debug information.
        counts["files"] += 1
        traced = None
        if is_program and not has_loader:
            counts["static programs, judged by readelf alone"] += 1
            edit: list[object] = ["--set-execstack"]
        else:
            edit = self.edit_flags(before, has_loader)
            traced = trace(copy)
            if traced.finished and "ld-linux" not in original.name:
                counts["resolved"] += 1
                yield from compare_resolution(copy, traced)
                traced.libraries.append(self.extras.resolve() / MARKER)
            else:
                counts["not loadable even unedited, judged by readelf alone"] += 1
                traced = None

        result = run(ROCKPACK, "elf", *edit, copy, status=None, may_crash=True)
        counts["edited"] += 1
        if result.returncode != 0:
            yield f"the edit failed: {result.stderr}"
            return
        yield from compare(copy, before, traced, same_symbols=True)
        edited = copy.with_name("edited-under-sweep")
        copy.rename(edited)
        tools: dict[str, list[object]] = {"strip": ["strip"]}
        if traced:
            tools["patchelf"] = [self.patchelf, *keep_rpath(before), "--add-rpath", "/and/one/more" * 8]
        for name, tool in tools.items():
            faults = list(rework(tool, edited, copy, before, traced))
            if faults and traced:
                unedited = Trace(traced.libraries[:-1], traced.missing, traced.complaints, True)
                if list(rework(tool, original, copy, before, unedited)):
                    counts[f"harmed by {name} even unedited"] += 1
                    continue
            counts[f"then {name}"] += 1
            yield from (f"after {name}, {fault}" for fault in faults)
        edited.unlink()

    def edit_flags(self, before: Reading, has_loader: bool) -> list[object]:
        flags = [*keep_rpath(before), "--add-rpath", self.extras, "--add-needed", MARKER, "--clear-execstack"]
        flags += ["--replace-needed", LIBC.name, RENAMED_LIBC]
        return flags + (["--set-interpreter", self.extras / "loader"] if has_loader else [])


def keep_rpath(before: Reading) -> list[object]:
    return ["--force-rpath"] if "(RPATH)" in before.text and "(RUNPATH)" not in before.text else []


def compare_resolution(copy: Path, traced: Trace) -> Iterator[str]:
    result = run(ROCKPACK, "elf", "--print-resolved", copy, status=None, may_crash=True)
    pairs = [line.split(" => ") for line in result.stdout.splitlines()]
    found = real_paths([place for _, place in pairs if place != "not found"])
    missing = {name for name, place in pairs if place == "not found"}
    if result.returncode != 0 or found != traced.libraries or missing != traced.missing:
        yield f"resolved as {result.stdout}{result.stderr}, but the loader says {traced}"


def compare(copy: Path, before: Reading, expected: Trace | None, same_symbols: bool = False) -> Iterator[str]:
    after = read(copy)
    if new := after.complaints - before.complaints:
        yield f"readelf says {new}"
    if same_symbols and after.symbols != before.symbols:
        yield "the symbols have changed"
    if not expected:
        return
    traced = trace(copy)
    unseen = {line.replace(RENAMED_LIBC, LIBC.name) for line in traced.complaints} - expected.complaints
    if not traced.finished or unseen or traced.missing != expected.missing:
        yield f"the loader says {sorted(unseen)[:3]}, misses {traced.missing}, finished: {traced.finished}"
    elif differing := set(traced.libraries) ^ set(expected.libraries):
        yield f"the loader differs on {differing}"


def rework(
    tool: list[object], source: Path, copy: Path, before: Reading, expected: Trace | None
) -> Iterator[str]:
    shutil.copyfile(source, copy)
    result = run(*tool, copy, status=None, may_crash=True)
    if result.returncode != 0 or result.stderr:
        yield f"it says {result.stderr}"
    yield from compare(copy, before, expected)


def sweep(files: list[Path], jobs: int = 2) -> Outcome:
    folders: dict[Path, list[Path]] = {}
    for path in files:
        folders.setdefault(path.parent, []).append(path)
    batches = [
        paths[start : start + 100] for paths in folders.values() for start in range(0, len(paths), 100)
    ]
    total = Outcome()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(jobs) as pool:
        for outcome in pool.map(Sweep(Path(scratch)).check_folder, batches):
            total.counts += outcome.counts
            total.faults += outcome.faults
            print(*outcome.faults, f"{total.counts['files']} of {len(files)}", sep="\n", file=sys.stderr)
    return total


def sample(roots: list[Path], count: int, largest: int, seed: int = 1) -> list[Path]:
    files = [path for path in find_files(roots) if path.stat().st_size <= largest]
    return random.Random(seed).sample(files, min(count, len(files)))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "roots", nargs="*", type=Path, help="default: the system, and conda-forge's pytorch and ROCm"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    options = parser.parse_args()
    groups = {str(root): [root] for root in options.roots} or {
        "the system": SYSTEM,
        "conda-forge's pytorch": [environment("pytorch")],
        "conda-forge's ROCm": [environment("hip63")],
    }
    failed = False
    for name, roots in groups.items():
        outcome = sweep(list(find_files(roots)), options.jobs)
        print(name, *(f"{count:7} {what}" for what, count in outcome.counts.items()), sep="\n")
        print(f"{len(outcome.faults):7} faults", flush=True)
        failed = failed or bool(outcome.faults)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
