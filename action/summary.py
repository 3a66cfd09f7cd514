"""The step summary, in Markdown."""

from __future__ import annotations

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    Row = dict[str, Any]

FAULTS = ("failed", "timed_out", "changed", "build_failed")
# GitHub drops a summary of more than a megabyte, so each text and the whole diff are cut short.
LONGEST_TEXT = 1000
LONGEST_DIFF = 800_000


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


def summarize_diff(report: Row) -> str:
    markdown = ""
    for shown, package in enumerate(report["packages"]):
        rows = package["rows"]
        section = f"### {plain(package['title'])}\n\n"
        section += (
            table(["What", "Name", "Old", "New", "Change"], rows) if rows else "Nothing has changed.\n\n"
        )
        if len((markdown + section).encode()) > LONGEST_DIFF:
            return markdown + f"{len(report['packages']) - shown} more packages do not fit here.\n"
        markdown += section
    return markdown


def summarize_prune(report: Row) -> str:
    verb = "would go" if report["dry_run"] else "went"
    markdown = f"Packages that {verb}: {len(report['pruned'])}. Kept: {len(report['kept'])}.\n\n"
    versions = Counter(file["version"] for file in report["pruned"])
    rows = [[version, str(count)] for version, count in versions.items()]
    return markdown + (table(["Version", "Packages"], rows) if rows else "")
