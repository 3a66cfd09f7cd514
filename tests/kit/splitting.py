"""A package with device packages, and what its kernel does on stand-in GPUs."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess

from kit.device_code import MAGIC, payloads_of
from kit.programs import ROCKPACK, run
from kit.sandbox import stand_in_gpu
from kit.store import made_once
from kit.wheels import KERNEL, compile_module, write_wheel

GPUS = ("gfx906", "gfx90a", "gfx1030")
SPLIT = ("--split-gpus", "--gpu", ",".join(GPUS))
INVALID_DEVICE_FUNCTION = 98
NO_DEVICE = 100

# Prints what probe() returns on each device.
ON_EACH_DEVICE = """
import ctypes, {package}
mapping = next(line for line in open("/proc/self/maps") if "libamdhip64" in line)
hip = ctypes.CDLL(mapping.split(None, 5)[5].strip())
for device in range({count}):
    assert hip.hipSetDevice(device) == 0
    print({package}.probe({argument}), flush=True)
"""


def kernel_module() -> bytes:
    def make(work: Path) -> None:
        (work / "module").write_bytes(compile_module(work, KERNEL, "launch()", gpus=GPUS))

    return (made_once("inputs/three-gpus", make) / "module").read_bytes()


def kernel_wheel(folder: Path, name: str = "pkg", version: str = "1.0", metadata: str = "") -> Path:
    """Its probe() launches a kernel. It also has that code in a file for each GPU."""
    module = kernel_module()
    data = {
        f"{name}/kernels/sum_{gpu}.bin": code
        for gpu, code in payloads_of(module, module.index(MAGIC)).items()
    }
    return write_wheel(folder, name, module, data, version=version, metadata=metadata)


def build_split(folder: Path, *words: object, version: str = "1.0") -> Path:
    """Leaves HIP to the machine, which is quicker."""
    wheel = kernel_wheel(folder / "in", version=version)
    run(ROCKPACK, "build", wheel, *(words or SPLIT), "--runtime", "system", "--verify", "load", cwd=folder)
    shutil.rmtree(wheel.parent)
    return folder / "dist"


def failed_ways(*command: object) -> tuple[dict[int, set[bool]], str]:
    """Runs tests/runtime/launches.hip. For each device, whether its ways failed; and what was said."""
    result = run(*command)
    failed: dict[int, set[bool]] = {}
    for device, _, error in map(str.split, result.stdout.splitlines()):
        failed.setdefault(int(device), set()).add(error != "0")
    return failed, result.stderr


def launch(
    python: Path, gpus: str, package: str = "pkg", under: Sequence[object] = ()
) -> CompletedProcess[str]:
    """On each of these stand-in GPUs, in one process."""
    log = python.parents[1] / "stand-in.log"
    log.unlink(missing_ok=True)
    script = ON_EACH_DEVICE.format(package=package, count=gpus.count(",") + 1, argument="")
    result = run(*under, *stand_in_gpu(gpus, log), python, "-I", "-c", script)
    launched = re.findall("^dispatch ", log.read_text(), re.MULTILINE)
    assert len(launched) == result.stdout.split().count("0")
    return result


def errors_on(python: Path, gpus: str, package: str = "pkg", under: Sequence[object] = ()) -> list[int]:
    return [int(word) for word in launch(python, gpus, package, under).stdout.split()]
