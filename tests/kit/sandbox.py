"""A user's machine: no ROCm, no build tree, and at most a stand-in GPU."""

from pathlib import Path

from kit.programs import run
from kit.store import BUILD, STORE

NULLGPU = BUILD / "tests/nullgpu.so"
LIBRARIES = Path("/usr/lib/x86_64-linux-gnu")
ROCM_LIBRARIES = ["libamd*", "libhip*", "libhsa*", "libroc*", "libLLVM-15*", "libnuma*"]


def hiding(*paths: Path) -> list[object]:
    """The start of a command line under which these files and folders are empty."""
    command: list[object] = ["bwrap", "--dev-bind", "/", "/", "--die-with-parent"]
    for path in sorted({path.resolve() for path in paths if path.exists()}):
        command += ["--tmpfs", path] if path.is_dir() else ["--ro-bind", "/dev/null", path]
    return command


def without_rocm(*more: Path) -> list[object]:
    """Hides the host's ROCm, what it needs, and the folders in which the tests' inputs were built."""
    libraries = [path for pattern in ROCM_LIBRARIES for path in LIBRARIES.glob(pattern)]
    return hiding(*libraries, Path("/opt/rocm"), STORE / "inputs", *more)


def stand_in_gpu(target: str, log: Path) -> list[object]:
    """The start of a command line under which HIP sees one GPU, which logs its dispatches."""
    return ["env", f"LD_PRELOAD={NULLGPU}", f"NULLGPU_TARGET={target}", f"NULLGPU_LOG={log}"]


def probe(python: Path, package: str, *launcher: object) -> int:
    """What an installed case's probe() returns."""
    result = run(*launcher, python, "-I", "-c", f"import {package}; print({package}.probe())")
    return int(result.stdout.split()[-1])
