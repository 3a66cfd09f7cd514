"""Ten times the work, and more threads."""

import hashlib
import time
import zipfile
from pathlib import Path

from benchmarks import checks, workloads
from benchmarks.bench import Bench
from benchmarks.measure import Run, measure, read_through
from kit.programs import only

# "About ten times", with room for noise.
MOST_GROWTH = 12


def growth_in_bytes(bench: Bench) -> None:
    runs = []
    for size in (1_600_000_000, 16_000_000_000):
        with bench.scratch() as folder:
            config = workloads.heavy_project(folder, size)
            runs.append(bench.build(f"{size / 1e9:g} GB in 8 files", config, "--no-cache", repeats=1))
        wheel = only(bench.dist, "*.whl")
        with bench.scratch() as folder:
            checks.check_huge_wheel(wheel, folder)
    with zipfile.ZipFile(wheel) as archive:
        if min(wheel.stat().st_size, max(member.file_size for member in archive.infolist())) < 1 << 32:
            raise AssertionError("the archive and its largest member should both be past 4 GiB")
    bench.report.goal("Ten times the bytes: time", runs[1].wall / runs[0].wall, most=MOST_GROWTH)
    bench.report.goal("Ten times the bytes: peak memory", runs[1].peak / runs[0].peak, most=1.2)


def crowded(bench: Bench, label: str, headers: int, libraries: int) -> Run:
    wheel = workloads.crowded_wheel(headers, libraries)
    read_through(wheel)
    # Bundling ROCm would add a fixed cost that hides the growth.
    run = bench.build(label, wheel, "--runtime", "system")
    with bench.scratch() as folder:
        checks.check_huge_wheel(only(bench.dist, "*.whl"), folder)
        checks.require_loads(folder / "bin/python", "many")
    return run


def growth_in_files(bench: Bench) -> None:
    few, many = (crowded(bench, f"{count:,} files", count, 0) for count in (30_000, 300_000))
    bench.report.goal("Ten times the files: time", many.wall / few.wall, most=11)
    bench.report.memory("300,000 files", many, 400)


def growth_in_libraries(bench: Bench) -> None:
    few, many = (crowded(bench, f"{count:,} libraries", 0, count) for count in (300, 3000))
    bench.report.goal("Ten times the libraries: time", many.wall / few.wall, most=MOST_GROWTH)


def seconds_to_hash(*paths: Path) -> float:
    """The hash alone, without the reading, which other threads do."""
    seconds = 0.0
    for path in paths:
        digest = hashlib.sha256()
        with path.open("rb") as file:
            while block := file.read(1 << 20):
                start = time.perf_counter()
                digest.update(block)
                seconds += time.perf_counter() - start
    return seconds


def threads(bench: Bench) -> None:
    wheel = bench.workload("large")
    planning = bench.build("`large`, --dry-run on one thread", wheel, "--jobs", 1, "--dry-run").wall
    one = bench.build("`large` on one thread", wheel, "--jobs", 1)
    two = bench.build("`large` on two threads", wheel, "--jobs", 2)
    bench.check_dist("large")
    bench.report.goal("Two threads: speed over one", one.wall / two.wall, least=1.8)

    # The members' hashes take turns beside the compressing. The archive's can trail all of that, and
    # planning is counted as if none of it ran on threads.
    members = seconds_to_hash(*workloads.libraries_of(wheel, bench.work))
    archive = seconds_to_hash(only(bench.dist, "*.whl"))
    steps = {"planning": planning, "the members' SHA-256": members, "the archive's SHA-256": archive}
    for step, seconds in steps.items():
        bench.report.goal(f"Serial share of {step}", 100 * seconds / one.wall, "%", most=10)
    on_32_cores = planning + max(members, (one.wall - planning) / 32) + archive
    bench.report.goal("32 cores: speed over one, worked out from all three", one.wall / on_32_cores, least=10)


def conda_threads(bench: Bench) -> None:
    """Two steps of a conda build take one thread each, beside the compressing."""
    wheel = bench.workload("large")
    libraries = workloads.libraries_of(wheel, bench.work)
    whole = bench.build("`large` to conda, for its serial share", wheel, "--format", "conda", repeats=1).cpu
    # At this level zstd does next to nothing else.
    search = ["zstd", "-qf", "--single-thread", "--long=27", "--fast=100000", "-o", "/dev/null"]
    steps = {
        "the files' SHA-256": seconds_to_hash(*libraries),
        "zstd's search for long matches": measure(
            "long matches", *search, *(path.resolve() for path in libraries)
        ).cpu,
    }
    for step, seconds in steps.items():
        bench.report.goal(f"Serial share in conda of {step}", 100 * seconds / whole, "%")
