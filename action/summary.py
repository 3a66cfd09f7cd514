"""The step summary, in Markdown."""

from __future__ import annotations

import re
from typing import Any

Row = dict[str, Any]

FAULTS = ("failed", "timed_out", "changed", "build_failed")
LONGEST_TEXT = 1000  # GitHub drops a summary of more than a megabyte.


def plain(text: str) -> str:
    """Markdown that shows `text` as it is: CommonMark lets a backslash quote any ASCII punctuation."""
    line = " ".join(text.split())
    return re.sub(r"[!-/:-@\[-`{-~]", r"\\\g<0>", line[:LONGEST_TEXT])


def table(heading: list[str], rows: list[list[str]]) -> str:
    lines = [[plain(cell) for cell in row] for row in [heading, *rows]]
    lines.insert(1, ["---"] * len(heading))
    return "".join(f"| {' | '.join(line)} |\n" for line in lines) + "\n"


def package_of(row: Row) -> str:
    python = f", Python {row['python']}" if row["python"] else ""
    return f"{row['name']} {row['version']} ({row['format']}{python})"


def cell_of(row: Row) -> str:
    mark = "❌" if row["verdict"] in FAULTS else "✅" if row["released"] else "⏸️"
    held = row["verdict"] == "passed" and not row["released"]
    return f"{mark} {'passed, held' if held else row['verdict'].replace('_', ' ')}"


def package_by_gpu(rows: list[Row]) -> str:
    gpus = sorted({row["gpu"] for row in rows}, key=lambda gpu: (len(gpu), gpu))
    cells: dict[str, dict[str, str]] = {}
    # Where two builds share a cell, the one that is held back is what a reader needs to see.
    for row in sorted(rows, key=lambda row: not row["released"]):
        cells.setdefault(package_of(row), {})[row["gpu"]] = cell_of(row)
    body = [[package, *(cells[package].get(gpu, "") for gpu in gpus)] for package in sorted(cells)]
    return table(["Package", *gpus], body)


def summarize(mode: str, verdict: str, rows: list[Row], errors: list[str]) -> str:
    markdown = f"## rockpack {plain(mode)}: {verdict.replace('_', ' ')}\n\n"
    markdown += "".join(f"- {plain(error)}\n\n" for error in errors)
    if rows:
        markdown += package_by_gpu(rows)
    held = [[package_of(row), row["gpu"], row["reason"]] for row in rows if not row["released"]]
    if held:
        markdown += "### Held back\n\n" if mode == "publish" else "### Not cleared for release yet\n\n"
        markdown += table(["Package", "GPU", "Reason"], held)
    return markdown
