"""Packing, beside auditwheel and rattler-build."""

from benchmarks import checks, workloads
from benchmarks.bench import Bench
from benchmarks.measure import Run, size_under
from benchmarks.report import MB
from kit.programs import only

WHEEL_MEMORY, CONDA_MEMORY = 256, 512


def cold_wheel(bench: Bench, name: str, least: float) -> tuple[str, Run]:
    text = f"`{name}` to a wheel"
    peer = bench.auditwheel(name)
    run = bench.build(text, bench.workload(name))
    kept = size_under(bench.dist, "*") + size_under(bench.cache, "*")
    bench.check_dist(name)
    bench.report.race(text, run, "auditwheel", peer.wall, least)
    bench.report.goal(f"{text}: size over auditwheel's", run.size / peer.size, most=1.03)
    bench.report.memory(text, run, WHEEL_MEMORY)
    # The kernel counts whole pages, and the file system's own records.
    bench.report.goal(f"{text}: bytes written over the outputs and the cache", run.written / kept, most=1.02)
    return text, run


def wheel_beside_floor(bench: Bench, name: str) -> None:
    text, run = cold_wheel(bench, name, least=6)
    floor = bench.floor(text, "deflate", only(bench.venv, "lib/python*/site-packages"))
    bench.report.goal(f"{text}: time over the floor", run.wall / floor.wall, most=1.3)


def warm(bench: Bench) -> None:
    text = "`large` again for another Python"
    peer = bench.auditwheel("large")
    first, second, _ = workloads.large_for_each_python()
    bench.build("`large` for the first Python", first, repeats=1)
    # A second run would find this Python's own files in the cache too.
    run = bench.build(text, second, warm=True, repeats=1)
    bench.check_dist("large")
    bench.report.race(text, run, "auditwheel", peer.wall, least=40)


def one_gpu(bench: Bench) -> None:
    text = "`large` for gfx1030 alone"
    peer = bench.auditwheel("large")
    run = bench.build(text, bench.workload("large"), "--gpu", "gfx1030")
    bench.check_dist("large")
    bench.report.race(text, run, "auditwheel on the whole", peer.wall, least=12)
    bench.report.memory(text, run, WHEEL_MEMORY)
    installed = only(bench.venv, "lib/**/librocsparse.so*").stat().st_size
    bench.report.goal(f"{text}: installed rocSPARSE", installed / MB, " MB", most=230)


def matrix(bench: Bench) -> None:
    text = "`large` for 3 Pythons by 3 GPUs"
    peer = bench.auditwheel("large")
    gpus = ",".join(workloads.MATRIX_GPUS)
    run = bench.build(text, *workloads.large_for_each_python(), "--gpu", gpus, "--each-gpu", repeats=1)
    if len(list(bench.dist.rglob("*.whl"))) != 9:
        raise AssertionError("the matrix is not nine wheels")
    bench.check_dist("large")
    bench.report.race(text, run, "auditwheel (one run, times nine)", 9 * peer.wall, least=25)
    bench.report.memory(text, run, WHEEL_MEMORY)


def conda(bench: Bench) -> None:
    text = "`large` to conda"
    peer, quick_peer = bench.rattler_build("large", None), bench.rattler_build("large", 3)
    run = bench.build(text, bench.workload("large"), "--format", "conda")
    with bench.scratch() as folder:
        checks.check_other_conda_clients(bench.dist / "conda", "large", folder)
        checks.check_conda(bench.dist / "conda", "large", folder)
        floor = bench.floor(
            text, "zstd", only(folder, "micromamba-pkgs/**/large-*/info/paths.json").parents[1]
        )
    bench.report.race(text, run, "rattler-build", peer.wall, least=10)
    bench.report.goal(f"{text}: speed over rattler-build at level 3", quick_peer.wall / run.wall)
    bench.report.goal(f"{text}: size over rattler-build's", run.size / peer.size, most=1)
    bench.report.goal(f"{text}: time over the floor", run.wall / floor.wall)
    bench.report.memory(text, run, CONDA_MEMORY)


def levels(bench: Bench) -> None:
    for format_name, target in (("wheel", "a wheel"), ("conda", "conda")):
        for level in ("fast", "best"):
            options = ["--format", format_name, "--compression", level]
            bench.build(f"`large` to {target}, {level}", bench.workload("large"), *options, repeats=1)
            bench.check_dist("large")
