"""Runs rockpack and its peers in turn on the same files, and prints the figures as Markdown."""

import argparse
import json
import sys
import tempfile
import traceback
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from benchmarks import (
    channel_rows,
    chart,
    command_rows,
    default_rows,
    elf_rows,
    growth_rows,
    packing_rows,
    release_rows,
    stack_rows,
)
from benchmarks.bench import Bench
from benchmarks.report import hardware

ROWS: dict[str, Callable[[Bench], object]] = {
    "release": default_rows.release,
    "release-matrix": default_rows.matrix,
    "split-debug": default_rows.split_debug,
    "torch": default_rows.torch,
    "stack": stack_rows.whole,
    "stack-gpu": stack_rows.one_gpu,
    "stack-each": stack_rows.each_gpu,
    "stack-split": stack_rows.split,
    "stack-conda": stack_rows.conda,
    "dispatch": stack_rows.dispatch,
    "medium": partial(packing_rows.wheel_beside_floor, name="medium"),
    "large": partial(packing_rows.wheel_beside_floor, name="large"),
    "many": partial(packing_rows.cold_wheel, name="many", least=10),
    "warm": packing_rows.warm,
    "gpu": packing_rows.one_gpu,
    "matrix": packing_rows.matrix,
    "conda": packing_rows.conda,
    "verify": release_rows.verify,
    "publish": release_rows.publish,
    "nights": channel_rows.nights,
    "threads": growth_rows.threads,
    "conda-threads": growth_rows.conda_threads,
    "files": growth_rows.growth_in_files,
    "libraries": growth_rows.growth_in_libraries,
    "commands": command_rows.each_command,
    "elf": elf_rows.each_flag,
    "levels": packing_rows.levels,
    "bytes": growth_rows.growth_in_bytes,
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="benchmarks/run", description=__doc__)
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)}; all by default")
    parser.add_argument(
        "--repeats", type=int, default=3, help="runs of which a quick build reports the median"
    )
    parser.add_argument("--work", type=Path, help="where to work; the `bytes` row needs 25 GB there")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="also draw the races as SVG")
    parser.add_argument("--json", action="store_true", help="print JSON")
    arguments = parser.parse_args()
    if unknown := [row for row in arguments.rows if row not in ROWS]:
        parser.error(f"no such row: {', '.join(unknown)}")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    broken = []
    with tempfile.TemporaryDirectory(prefix="rockpack-benchmark-", dir=arguments.work) as work:
        bench = Bench(Path(work).resolve(), arguments.repeats)
        for row in arguments.rows or ROWS:
            # The other rows' figures took minutes, and are worth having.
            try:
                ROWS[row](bench)
            except AssertionError:
                traceback.print_exc()
                broken.append(row)
            except KeyboardInterrupt:
                broken.append(row)
                break
    report = bench.report
    if arguments.json:
        print(json.dumps({**asdict(report), "hardware": hardware(), "broken_rows": broken}, indent=2))
    else:
        print(report.markdown())
    if arguments.chart:
        arguments.chart.write_text(chart.draw(report.races))
    if broken:
        print(
            f"error: these rows failed or were cut short, and do not count: {', '.join(broken)}",
            file=sys.stderr,
        )
        return 1
    return 0 if all(goal.met for goal in report.goals) else 3


if __name__ == "__main__":
    sys.exit(main())
