"""Runs each side, checks what it made, and keeps the figures. A peer is run once, however many rows ask."""

import json
import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from benchmarks import checks, workloads
from benchmarks.measure import Run, measure, read_through, size_under
from benchmarks.report import Report
from kit.cases import case
from kit.clients import client
from kit.programs import ROCKPACK, only
from kit.store import BUILD

PACKAGES = ("*.whl", "*.conda")


def rattler_build_command(name: str, script: list[str], level: int | None, folder: Path) -> list[object]:
    """Writes the recipe into `folder`. The package goes to its `out`."""
    recipe = {"package": {"name": name, "version": "1.0"}, "build": {"script": script}}
    (folder / "recipe.yaml").write_text(json.dumps(recipe))
    places = ["-r", folder / "recipe.yaml", "--output-dir", folder / "out"]
    options = ["--test", "skip", "--package-format", f"conda:{level}" if level else "conda"]
    return [client("rattler-build"), "build", *places, *options]


class Bench:
    def __init__(self, work: Path, repeats: int) -> None:
        self.work = work
        self.repeats = repeats
        self.report = Report()
        # What the latest build made, and the latest wheel that was checked.
        self.dist = work / "dist"
        self.cache = work / "cache"
        self.log = work / "log"
        self.venv = work / "venv"
        self._peers: dict[str, Run] = {}

    @contextmanager
    def scratch(self) -> Iterator[Path]:
        folder = self.work / "scratch"
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder)

    def add_peer(self, run: Run, output: Path, check: Callable[[], object]) -> Run:
        """A peer's time stands even if its output does not work, but the report says so."""
        try:
            check()
        except AssertionError as failure:
            reason = str(failure).strip().splitlines()[-1]
            self.report.notes.append(f"{run.label}: its output does not work: `{reason}`")
        return self.report.add_run(replace(run, size=size_under(output, *PACKAGES)))

    def workload(self, name: str) -> Path:
        wheel = case(name)
        read_through(wheel, *workloads.libraries_of(wheel, self.work))
        return wheel

    def median(self, once: Callable[[], Run], repeats: int | None = None) -> Run:
        runs = sorted((once() for _ in range(repeats or self.repeats)), key=lambda run: run.wall)
        return self.report.add_run(runs[len(runs) // 2])

    def build(
        self,
        label: str,
        *arguments: object,
        warm: bool = False,
        repeats: int | None = None,
        program: Sequence[object] = (ROCKPACK,),
        verifies: bool = False,
    ) -> Run:
        """With `verifies`, the level is the default one, and all that rockpack said is in `self.log`."""

        def once() -> Run:
            for folder in [self.dist] if warm else [self.dist, self.cache]:
                shutil.rmtree(folder, ignore_errors=True)
            cache = [] if "--no-cache" in arguments else ["--cache-dir", self.cache]
            level = ["--verbose"] if verifies else ["--verify", "static"]
            command = [*program, "build", *arguments, "-o", self.dist, *level, *cache]
            run = measure(f"{label}: rockpack", *command, log=self.log)
            return replace(run, size=size_under(self.dist, *PACKAGES))

        return self.median(once, repeats)

    def check_dist(self, name: str) -> None:
        wheels, packages = (sorted(self.dist.rglob(pattern)) for pattern in PACKAGES)
        if not wheels and not packages:
            raise AssertionError(f"the build of {name} made nothing")
        for wheel in wheels:
            checks.check_wheel(wheel, self.venv)
        if packages:
            with self.scratch() as folder:
                checks.check_conda(self.dist / "conda", name, folder)

    def floor(self, label: str, method: str, unpacked: Path, repeats: int | None = None) -> Run:
        command = [BUILD / "benchmarks/benchmark_floor", method, unpacked]
        return self.median(lambda: measure(f"{label}: the floor", *command), repeats)

    def auditwheel(self, name: str) -> Run:
        label = f"`{name}` to a wheel: auditwheel"
        if label not in self._peers:
            wheel, program = self.workload(name), client("auditwheel")
            with self.scratch() as folder:
                env = {"PATH": f"{program.parent}:{os.environ['PATH']}", "TMPDIR": folder}
                run = measure(label, program, "repair", wheel, "-w", folder / "out", env=env)
                self._peers[label] = self.add_peer(
                    run,
                    folder / "out",
                    lambda: checks.check_wheel(only(folder, "out/*.whl"), folder / "venv"),
                )
        return self._peers[label]

    def rattler_build(self, name: str, level: int | None) -> Run:
        """It copies the workload's libraries into a prefix, makes them relocatable and packs them."""
        libraries = [str(path) for path in workloads.libraries_of(self.workload(name), self.work)]
        script = ["mkdir -p $PREFIX/lib", f"cp -L {' '.join(libraries)} $PREFIX/lib"]
        label = f"`{name}` to conda: rattler-build" + (f", level {level}" if level else "")
        program = client("rattler-build")
        with self.scratch() as folder:
            command = rattler_build_command(name, script, level, folder)
            run = measure(label, *command, env={"PATH": f"{program.parent}:{os.environ['PATH']}"})
            return self.add_peer(
                run,
                folder / "out/linux-64",
                lambda: checks.check_conda_libraries(folder / "out", name, folder),
            )
