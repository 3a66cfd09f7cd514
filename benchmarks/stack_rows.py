"""ROCm 7, beside auditwheel and rattler-build."""

import re

from benchmarks.bench import Bench
from benchmarks.measure import measure, size_under
from benchmarks.stack import stack_of
from kit.programs import only
from kit.rocm7 import STACK_GPUS

GPU = "gfx90a"
FOUR_GPUS = ("gfx90a", "gfx1030", "gfx1100", "gfx1201")
MEMORY = 400


def whole(bench: Bench) -> None:
    text, stack = "`stack` to a wheel", stack_of(bench)
    peer = stack.auditwheel
    run = stack.build(text, repeats=1)
    with stack.checked("wheel", bench.dist, GPU) as prefix:
        floor = bench.floor(text, "deflate", only(prefix, "lib/python*/site-packages"), repeats=1)
    bench.report.race(text, run, "auditwheel", peer.wall, least=5)
    bench.report.memory(text, run, MEMORY)
    bench.report.goal(f"{text}: time over the floor", run.wall / floor.wall)


def one_gpu(bench: Bench) -> None:
    text, stack = f"`stack` for {GPU}", stack_of(bench)
    peer = stack.auditwheel
    dry = stack.build(f"{text}, --dry-run", "--gpu", GPU, "--dry-run")
    cold = stack.build(text, "--gpu", GPU)
    stack.check("wheel", bench.dist, GPU)
    warm = stack.build(f"{text} again", "--gpu", GPU, warm=True)
    stack.check("wheel", bench.dist, GPU)
    bench.report.race(text, cold, "auditwheel", peer.wall, least=10)
    bench.report.memory(text, cold, MEMORY)
    bench.report.race(f"{text} again", warm, "auditwheel", peer.wall, least=75)
    bench.report.goal(
        f"{text}, --dry-run: share of auditwheel's time", 100 * dry.wall / peer.wall, "%", most=5
    )


def each_gpu(bench: Bench) -> None:
    text, stack = "`stack` for each of four GPUs", stack_of(bench)
    peer = stack.auditwheel
    run = stack.build(text, "--gpu", ",".join(FOUR_GPUS), "--each-gpu", repeats=1)
    for gpu in FOUR_GPUS:
        stack.check("wheel", bench.dist / gpu, gpu)
    bench.report.race(text, run, "auditwheel", peer.wall, least=3)
    bench.report.memory(text, run, MEMORY)


def split(bench: Bench) -> None:
    text, stack = "`stack` split for four GPUs", stack_of(bench)
    four = ("--gpu", ",".join(FOUR_GPUS))
    each = stack.build(f"{text}: the same with --each-gpu", *four, "--each-gpu")
    with stack.checked("wheel", bench.dist / GPU, GPU) as prefix:
        whole_size = size_under(prefix / "lib", "*")
        whole_import = stack.importing(f"`stack` for {GPU}", prefix, GPU)
    one_wheel = stack.build("`stack` for four GPUs in one wheel", *four, repeats=1)
    run = stack.build(text, *four, "--split-gpus")
    with stack.checked("wheel", bench.dist, GPU, f"stack[device-{GPU}]") as prefix:
        split_size = size_under(prefix / "lib", "*")
        split_import = stack.importing(f"`stack[device-{GPU}]`", prefix, GPU)
    for gpu in FOUR_GPUS[1:]:
        stack.check("wheel", bench.dist, gpu, f"stack[device-{gpu}]")
    goal = bench.report.goal
    goal(f"{text}: time over that of --each-gpu", run.wall / each.wall, most=1)
    bench.report.memory(text, run, MEMORY)
    goal(f"{text}: size of all five over one wheel for the four", run.size / one_wheel.size, most=1.1)
    for figure, ratio in (
        ("installed size", split_size / whole_size),
        ("time to import", split_import.wall / whole_import.wall),
        ("memory at import", split_import.peak / whole_import.peak),
    ):
        goal(f"Host and {GPU} over the wheel for {GPU}: {figure}", ratio, most=1.1)


def conda(bench: Bench) -> None:
    text, stack = "`stack` to conda", stack_of(bench)
    peer, quick_peer = stack.rattler_build(None), stack.rattler_build(3)
    run = stack.build(text, "--format", "conda", repeats=1)
    stack.check("conda", bench.dist, GPU)
    bench.report.race(text, run, "rattler-build", peer.wall, least=None)
    bench.report.goal(f"{text}: speed over rattler-build at level 3", quick_peer.wall / run.wall)
    bench.report.goal(f"{text}: size over rattler-build's", run.size / peer.size)
    bench.report.memory(text, run, MEMORY)


def dispatch(bench: Bench) -> None:
    text, stack = f"`stack` for {len(STACK_GPUS)} GPUs in one wheel", stack_of(bench)
    peer = stack.auditwheel
    bench.report.memory(text, stack.build(text, "--gpu", ",".join(STACK_GPUS), repeats=1), MEMORY)
    said = bench.log
    verify = [*stack.rockpack, "verify", bench.dist, "--level", "dispatch", "--no-cache", "--verbose"]
    bench.report.add_run(measure(f"{text}, verify --level dispatch: rockpack", *verify, log=said))
    seconds = dict(re.findall(r"pass dispatch (\S+) took (\S+) s", said.read_text()))
    slowest = max(float(seconds[gpu]) for gpu in STACK_GPUS)
    goal = "The dispatch level of `stack`, for its slowest GPU: share of auditwheel's time"
    bench.report.goal(goal, 100 * slowest / peer.wall, "%", most=15)
