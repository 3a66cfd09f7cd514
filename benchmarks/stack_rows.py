"""`stack`, which is real ROCm 7, inside the Debian root that has it."""

import json
import re
import shutil
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measure import Run, measure
from kit.clients import environment
from kit.programs import only, run
from kit.rocm7 import STACK_GPUS, build_root, inside, make_portable, stack_wheel

SYSTEM_LIBRARIES = ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1")


def auditwheel_for_root(folder: Path) -> Path:
    """A copy whose newest policy has the root's symbol versions, which are later than any that it knows."""
    copy = shutil.copytree(
        only(environment("clients"), "lib/python3.12/site-packages/auditwheel"), folder / "auditwheel"
    )
    file = copy / "policy/manylinux-policy.json"
    policies = json.loads(file.read_text())
    newest = min(
        (policy for policy in policies if policy["priority"] > 0), key=lambda policy: policy["priority"]
    )
    versions = newest["symbol_versions"]["x86_64"]
    for name in SYSTEM_LIBRARIES:
        listing = run("readelf", "--version-info", build_root() / "usr/lib/x86_64-linux-gnu" / name).stdout
        for family, version in re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI|GCC)_(\S+)", listing):
            versions[family].append(version)
    file.write_text(json.dumps(policies))
    return folder


def auditwheel(bench: Bench, wheel: Path) -> Run:
    clients = environment("clients")
    with bench.scratch() as folder:
        variables = [
            f"PYTHONPATH={auditwheel_for_root(folder)}",
            f"PATH={clients}/bin:/usr/bin",
            f"TMPDIR={folder}",
        ]
        command = [*inside(build_root(), folder, clients, wheel), *variables, "python", "-m", "auditwheel"]
        return bench.report.add_run(measure("`stack` to a wheel: auditwheel", *command, "repair", wheel))


def dispatch(bench: Bench) -> None:
    wheel = stack_wheel()
    peer = auditwheel(bench, wheel)
    with bench.scratch() as folder:
        program = make_portable(folder / "portable") / "bin/rockpack"
        rockpack = [*inside(build_root(), folder, wheel), f"TMPDIR={folder}", program]
        run(*rockpack, "build", wheel, "--gpu", ",".join(STACK_GPUS), "--verify", "static", "--no-cache")
        said = folder / "said"
        label = f"`stack`, verify --level dispatch for {len(STACK_GPUS)} GPUs: rockpack"
        bench.report.add_run(
            measure(label, *rockpack, "verify", "--level", "dispatch", "--verbose", log=said)
        )
        seconds = dict(re.findall(r"pass dispatch (\S+) took (\S+) s", said.read_text()))
    for gpu in STACK_GPUS:
        text = f"The dispatch level of `stack` for {gpu}: share of auditwheel's time"
        bench.report.goal(text, 100 * float(seconds[gpu]) / peer.wall, "%", most=15)
