"""A whole release with default settings, which verify it as far as the machine can."""

import re
import shutil
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measure import Run, measure, size_under
from benchmarks.release_rows import rclone_settings
from benchmarks.report import MB
from benchmarks.stack import stack_of
from benchmarks.stack_rows import GPU, MEMORY
from benchmarks.workloads import module_of
from kit import torch_wheel
from kit.clients import client, environment_of
from kit.minio import running_minio
from kit.programs import ROCKPACK, run
from kit.rocm7 import STACK_SETTINGS, cluster_root, install_for_user, kernels_of, stack_wheel
from kit.wheels import write_wheel

TEXT = "`stack` for four GPUs, verified"
FOUR_GPUS = ("gfx908", "gfx90a", "gfx1100", "gfx1201")
NEW_KERNEL = "\n__global__ void added_tonight(float* x) { x[threadIdx.x] += 1; }\n"


def verified_build(
    bench: Bench,
    label: str,
    wheels: Sequence[Path],
    *flags: object,
    gpus: Sequence[str] = FOUR_GPUS,
    pythons: Sequence[Path] = (),
    warm: bool = False,
) -> Run:
    stack = stack_of(bench)
    stack.read_sources()
    path = ":".join(["/usr/bin", *(f"{prefix}/bin" for prefix in pythons)])
    program = [*stack.machine(*wheels, *pythons), f"PATH={path}", stack.program]
    words = [*wheels, "--config", bench.work / "stack.yaml", "--split-gpus", "--gpu", ",".join(gpus), *flags]
    result = bench.build(label, *words, warm=warm, repeats=1, program=program, verifies=True)
    # The default level would pass quickly if the calls could not run.
    said = bench.log.read_text()
    expected = len(gpus) * len(wheels) * (2 if "wheel,conda" in flags else 1)
    if said.count(": dispatch passed for ") != expected:
        raise AssertionError(f"{label}: not every device package passed the dispatch level")
    ((number, unit),) = re.findall(r"own peak memory was ([\d.]+) ([MG])B", said)
    peak = float(number) * (1000 if unit == "G" else 1)
    bench.report.goal(f"{label}: rockpack's own peak memory", peak, " MB", most=MEMORY)
    return result


def report_sizes(bench: Bench, text: str, most_for_gfx1100: float | None = None) -> None:
    for wheel in sorted(bench.dist.glob("*.whl")):
        name = wheel.name.partition("-")[0]
        most = most_for_gfx1100 if name.endswith("gfx1100") else None
        bench.report.goal(f"{text}: {name}", wheel.stat().st_size / MB, " MB", most=most)


@cache
def cold(bench: Bench) -> Run:
    result = verified_build(bench, TEXT, [stack_of(bench).wheel])
    report_sizes(bench, TEXT)
    return result


def release(bench: Bench) -> None:
    stack, report = stack_of(bench), bench.report
    peer = stack.auditwheel.wall
    # The next night needs the cache that this build leaves.
    cold.cache_clear()
    report.race(TEXT, cold(bench), "auditwheel", peer, least=2)
    text = f"{TEXT}, the next night"
    tonight = verified_build(bench, text, [stack_wheel("1.1", NEW_KERNEL)], warm=True)
    report.race(text, tonight, "auditwheel", peer, least=10)
    stack.check("wheel", bench.dist, GPU, f"stack[device-{GPU}]")
    for words in (["inspect", bench.dist], ["diff", bench.dist, bench.dist]):
        for cache_flags, least in ((["--cache-dir", bench.cache], 50), (["--no-cache"], None)):
            text = f"`{words[0]}` of that dist" + ("" if least else ", with no cache")
            shown = bench.report.add_run(
                measure(f"{text}: rockpack", stack.program, *words, *cache_flags, env={"TMPDIR": bench.work})
            )
            report.goal(f"{text}: speed over auditwheel", peer / shown.wall, least=least)
    publish_and_pull(bench)


def publish_and_pull(bench: Bench) -> None:
    stack = stack_of(bench)
    with bench.scratch() as folder, running_minio(folder / "minio") as server:
        run(ROCKPACK, "keygen", folder / "release")
        env = {**server.env, **rclone_settings(server)}
        text, bucket = "`publish` of that dist", server.make_bucket()
        copy = [
            client("rclone"),
            "copy",
            "--include",
            "*.whl",
            bench.dist,
            f":s3:{server.make_bucket()}/nightly",
        ]
        peer = bench.report.add_run(measure(f"{text}: rclone copy", *copy, env=env))
        config = folder / "rockpack.yaml"
        config.write_text(
            f"schema: 1\nchannels: {{nightly: {{url: 's3://{bucket}/nightly', require: dispatch}}}}"
        )
        publish = [
            "publish",
            bench.dist,
            "--config",
            config,
            "--to",
            "nightly",
            "--key",
            folder / "release.key",
        ]
        own = bench.report.add_run(measure(f"{text}: rockpack", ROCKPACK, *publish, env=env))
        bench.report.race(text, own, "rclone copy", peer.wall, least=1)

        text, url, uv = f"`pull` of it for {GPU}", f"{server.endpoint}/{bucket}/nightly", client("uv")
        machine = [*stack.machine(uv), f"PATH=/usr/bin:{uv.parent}", "UV_NO_CACHE=1"]
        for name in ("by-uv", "pulled"):
            run(*machine, "uv", "venv", "--python", "/usr/bin/python3", folder / name)
        install = ["pip", "install", "--python", folder / "by-uv", "--index-url", f"{url}/simple/"]
        peer = bench.report.add_run(measure(f"{text}: uv", *machine, "uv", *install, f"stack[device-{GPU}]"))
        pull = ["pull", "stack", "--from", url, "--trust", folder / "release.pub", "--gpu", GPU]
        own = bench.report.add_run(
            measure(f"{text}: rockpack", *machine, stack.program, *pull, "--env", folder / "pulled")
        )
        run(*machine, folder / "pulled/bin/python", "-I", "-c", "import stack")
        bench.report.goal(f"{text}: time over uv's, which checks no signature", own.wall / peer.wall)


def matrix(bench: Bench) -> None:
    text, one = f"{TEXT}, for three Pythons and both formats", cold(bench)
    module = module_of(stack_of(bench).wheel)
    pythons = [environment_of(f"python=3.{minor}") for minor in (11, 12, 13)]
    tags = [f"cp3{minor}-cp3{minor}-linux_x86_64" for minor in (11, 12, 13)]
    wheels = [write_wheel(bench.work / "in", "stack", module, tag=tag) for tag in tags]
    six = verified_build(bench, text, wheels, "--format", "wheel,conda", pythons=pythons)
    bench.report.goal(f"{text}: time over that for one Python as wheels", six.wall / one.wall, most=3)


def split_debug(bench: Bench) -> None:
    text, stack, report = f"{TEXT}, with --split-debug", stack_of(bench), bench.report
    plain = cold(bench)
    own = verified_build(bench, text, [stack.wheel], "--split-debug")
    report.goal(f"{text}: time over that without", own.wall / plain.wall, most=1.3)
    report.goal(f"{text}: size of the wheels over that without", own.size / plain.size)
    report_sizes(bench, text, most_for_gfx1100=75)
    report.goal(f"{text}: the debug files", size_under(bench.dist, "debuginfo") / MB, " MB")


def torch(bench: Bench) -> None:
    text, wheel = "PyTorch for two GPUs, verified", torch_wheel.torch_wheel()

    def check(dist: Path, name: str = "torch") -> None:
        folder = bench.work / "user"
        try:
            for requirement in torch_wheel.requirement_wheels().glob("*.whl"):
                shutil.copy(requirement, dist)
            python = install_for_user("uv", dist, folder / "env", name) / "bin/python"
            code = f"import torch; torch.ops.rocm.operate({torch_wheel.OPERATORS[0]!r})"
            if not kernels_of(cluster_root(), folder, GPU, *STACK_SETTINGS, python, "-c", code):
                raise AssertionError("PyTorch dispatched nothing")
        finally:
            shutil.rmtree(folder)

    peer = stack_of(bench).repair("PyTorch", wheel, check)
    own = verified_build(bench, text, [wheel], gpus=torch_wheel.GPUS)
    check(bench.dist, f"torch[device-{GPU}]")
    bench.report.race(text, own, "auditwheel", peer.wall, least=None)
