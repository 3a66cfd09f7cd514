"""Every command at its usual size and at ten times that, in each dimension."""

import shutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.growth_rows import MOST_GROWTH
from benchmarks.measure import measure
from kit import cases
from kit.conda import write_files
from kit.programs import ROCKPACK, run
from kit.projects import write_config
from kit.wheels import KERNEL, compile_module, write_wheel

CHANNELS = {name: {"url": name, "require": "static"} for name in ("nightly", "stable")}
GPUS = (
    "gfx900",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx1010",
    "gfx1011",
    "gfx1012",
    "gfx1030",
    "gfx1031",
    "gfx1032",
)


def write_project(folder: Path, *packages: Mapping[str, object], **keys: object) -> None:
    write_config(folder, *packages, **{"formats": ["wheel", "conda"], "channels": CHANNELS, **keys})


def write_libraries(folder: Path, count: int, needs: Callable[[int], list[int]]) -> None:
    """Packages of one library each, which calls those that `needs` gives. The last is `app`."""
    packages: list[dict[str, object]] = []
    for number in range(count):
        below = needs(number)
        source = "".join(f"int f{other}(void);" for other in below)
        source += f"int f{number}(void) {{ return 1 {''.join(f'+ f{other}()' for other in below)}; }}"
        output = folder / f"p{number}/lib/libp{number}.so"
        output.parent.mkdir(parents=True)
        inputs = [folder / f"p{other}/lib/libp{other}.so" for other in below]
        flags = ["-shared", "-fPIC", f"-Wl,-soname,{output.name}", "-o", output]
        flags += [f"-Wl,-rpath,{each.parent}" for each in inputs]
        run("gcc", *flags, "-xc", "-", "-xnone", *inputs, stdin=source)
        packages.append(
            {"name": "app" if number == count - 1 else f"p{number}", "files": {f"p{number}/": "."}}
        )
    write_project(folder, *packages, runtime="depend")


def packages(folder: Path, count: int) -> None:
    write_libraries(folder, count, lambda number: [0] if number else [])


def chain(folder: Path, count: int) -> None:
    write_libraries(folder, count, lambda number: [number - 1] if number else [])


def write_app(folder: Path, extra: dict[str, bytes] | None = None, metadata: str = "") -> Path:
    return write_wheel(folder, "app", compile_module(folder, "", "7"), extra, metadata=metadata)


def files(folder: Path, count: int) -> None:
    write_project(folder, {"wheel": write_app(folder, cases.many_files(folder, count, 0))})


def libraries(folder: Path, count: int) -> None:
    library = compile_module(folder, "", "7")
    wheel = write_app(folder, {f"app/ops/libop{number}.so": library for number in range(count)})
    write_project(folder, {"wheel": wheel})


def requirements(folder: Path, count: int) -> None:
    lines = "".join(f'Requires-Dist: other{number}>=1; extra == "all"\n' for number in range(count))
    write_project(folder, {"wheel": write_app(folder, metadata=f"Provides-Extra: all\n{lines}")})


def gpus(folder: Path, count: int) -> None:
    wheel = write_wheel(folder, "app", compile_module(folder, KERNEL, "launch()", gpus=GPUS[:count]))
    write_project(folder, {"wheel": wheel}, gpus=GPUS[:count], split_gpus=True, runtime="system")


def nights(folder: Path, count: int) -> None:
    """The earlier nights are in the channel. Each has four packages, which pin one another."""
    for night in range(count):
        version = f"1.0.dev{night}"
        pins = {"base": [], "core": ["base"], "vision": ["core"], "app": ["base", "core", "vision"]}
        wheels = [
            write_wheel(
                folder / "in",
                name,
                None,
                version=version,
                tag="py3-none-any",
                metadata="".join(f"Requires-Dist: {other}=={version}\n" for other in others),
            )
            for name, others in pins.items()
        ]
        write_project(folder, *({"wheel": wheel} for wheel in wheels), formats=["wheel"], version=version)
        run(ROCKPACK, "build", "--verify", "static", "--no-cache", cwd=folder)
        run(ROCKPACK, "publish", "dist", "--to", "nightly", "--key", "release.key", cwd=folder)
        shutil.rmtree(folder / "dist")
    write_files(folder, {"app/share/app/data": "x"})
    write_project(folder, {"name": "app", "files": {"app/": "."}})


@dataclass(frozen=True)
class Dimension:
    write: Callable[[Path, int], None]
    usual: int
    asked_about: str = "_core.abi3.so"  # The file that `why` is given.
    most: float = MOST_GROWTH


DIMENSIONS = {
    "packages": Dimension(packages, 20, "libp0.so"),
    # Each package is checked and signed with all that it needs, which makes n(n+1)/2 pairs.
    "packages in a chain": Dimension(chain, 10, "libp9.so", most=(100 * 101) / (10 * 11)),
    "files": Dimension(files, 3000),
    "libraries": Dimension(libraries, 100),
    "requirements": Dimension(requirements, 1000),
    "GPUs": Dimension(gpus, 1),
    "nights": Dimension(nights, 20, "data"),
}

KEY = ("--key", "release.key")
# In this order, each finds what it needs.
COMMANDS = {
    "check": ["check"],
    "build --verify static": ["build", "--verify", "static", "--no-cache", "-o", "static"],
    "build": ["build", "--no-cache"],
    "verify": ["verify", "dist", "--no-cache"],
    "inspect": ["inspect", "dist", "--no-cache"],
    "diff": ["diff", "static", "dist", "--no-cache"],
    "status": ["status", "dist", "--to", "nightly"],
    "matrix": ["matrix", "dist"],
    "publish": ["publish", "dist", "--to", "nightly", *KEY],
    "list": ["list", "--from", "nightly"],
    "pull": ["pull", "app", "--from", "nightly", "--trust", "release.pub", "--gpu", GPUS[0], "--dry-run"],
    "promote": ["promote", "1.0", "--from", "nightly", "--to", "stable", *KEY],
    "reindex": ["reindex", "--from", "nightly"],
    "yank": ["yank", "1.0", "--from", "stable"],
    "prune": ["prune", "--from", "nightly", "--keep", "3"],
}


def cpu_seconds(bench: Bench, name: str, count: int) -> dict[str, float]:
    with bench.scratch() as folder:
        run(ROCKPACK, "keygen", folder / "release")
        dimension = DIMENSIONS[name]
        dimension.write(folder, count)
        commands = {"why": ["why", dimension.asked_about], **COMMANDS}
        runs = {
            command: measure(f"{count:,} {name}: {command}", ROCKPACK, *words, cwd=folder)
            for command, words in commands.items()
        }
    return {command: bench.report.add_run(each).cpu for command, each in runs.items()}


def each_command(bench: Bench) -> None:
    # GNU time counts in hundredths of a second, and starting a program takes about one.
    least_seconds = 0.02
    for name, dimension in DIMENSIONS.items():
        few, many = (cpu_seconds(bench, name, count) for count in (dimension.usual, 10 * dimension.usual))
        for command in few:
            growth = many[command] / max(few[command], least_seconds)
            bench.report.goal(f"Ten times the {name}: CPU time of `{command}`", growth, most=dimension.most)
