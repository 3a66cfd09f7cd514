"""The figures, and how they stand to the goals."""

import os
import platform
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.measure import Run

MB = 1e6


@dataclass(frozen=True)
class Goal:
    text: str
    value: float
    unit: str
    least: float | None = None
    most: float | None = None

    @property
    def met(self) -> bool:
        return (self.least is None or self.value >= self.least) and (
            self.most is None or self.value <= self.most
        )

    def cells(self) -> list[str]:
        bounds = [
            f"{sign} {bound:g}{self.unit}" for sign, bound in (("≥", self.least), ("≤", self.most)) if bound
        ]
        value = f"{self.value:.0f}" if self.value >= 100 else f"{self.value:.3g}"
        verdict = ("met" if self.met else "**missed**") if bounds else ""
        return [self.text, value + self.unit, ", ".join(bounds), verdict]


@dataclass(frozen=True)
class Race:
    text: str
    peer: str
    peer_seconds: float
    seconds: float


@dataclass
class Report:
    runs: list[Run] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)
    races: list[Race] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def add_run(self, run: Run) -> Run:
        self.runs.append(run)
        return run

    def goal(
        self,
        text: str,
        value: float,
        unit: str = "×",
        *,
        least: float | None = None,
        most: float | None = None,
    ) -> None:
        self.goals.append(Goal(text, value, unit, least, most))

    def race(self, text: str, run: Run, peer: str, peer_seconds: float, least: float | None) -> None:
        self.races.append(Race(text, peer, peer_seconds, run.wall))
        self.goal(f"{text}: speed over {peer}", peer_seconds / run.wall, least=least)

    def memory(self, text: str, run: Run, most: float) -> None:
        self.goal(f"{text}: peak memory", run.peak / MB, " MB", most=most)

    def markdown(self) -> str:
        def megabytes(count: int) -> str:
            return f"{count / MB:,.0f}" if count else "–"

        runs = [
            [
                run.label,
                f"{run.wall:.2f}",
                f"{run.cpu:.2f}",
                *map(megabytes, (run.peak, run.written, run.size)),
            ]
            for run in self.runs
        ]
        return "\n\n".join(
            [
                table(["Figure", "Measured", "Goal", ""], [goal.cells() for goal in self.goals]),
                table(["Run", "Wall s", "CPU s", "Peak MB", "Written MB", "Size MB"], runs),
                *self.notes,
                f"Measured on {hardware()}.",
            ]
        )


def table(heading: list[str], rows: list[list[str]]) -> str:
    rule = ["---"] + ["--:"] * (len(heading) - 1)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heading, rule, *rows])


def hardware() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    model = next((line.split(": ")[1] for line in lines if line.startswith("model name")), platform.machine())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 1e9
    system = platform.freedesktop_os_release()["PRETTY_NAME"]
    return f"{len(os.sched_getaffinity(0))} cores ({model}), {memory:.0f} GB of memory, {system}"
