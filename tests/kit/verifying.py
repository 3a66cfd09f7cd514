"""What the verifier's tests share: small packages, a made-up driver and a reader of evidence."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from kit.programs import PYTHON, ROCKPACK, run
from kit.sandbox import EMULATOR, stand_in_gpu
from kit.store import made_once
from kit.wheels import compile_library, write_wheel

# The emulator then does the work of the probe's kernel.
CPU_VERSION = "EMULATE_PROBE=1"
# The host's HIP, which is quicker to use than a bundled one.
HOST_HIP = ("--exclude", "libamdhip64.so*")


class Report:
    """What one `rockpack verify --json` printed."""

    def __init__(self, result: CompletedProcess[str]) -> None:
        self.stderr = result.stderr
        self.runs = json.loads(result.stdout).get("evidence", [])

    @property
    def run(self) -> Any:
        (one,) = self.runs
        return one

    def check(self, name: str, level: str | None = None) -> Any:
        (one,) = [c for c in self.run["checks"] if c["name"] == name and level in (None, c["level"])]
        return one

    def outcomes(self, level: str) -> dict[str, str]:
        return {check["name"]: check["outcome"] for check in self.run["checks"] if check["level"] == level}


def verify(
    *words: object, under: Sequence[object] = (), python: Path | None = PYTHON, **options: Any
) -> Report:
    chosen = ["--python", python] if python else []
    return Report(run(*under, ROCKPACK, "verify", *words, *chosen, "--json", **options))


def build(folder: Path, *words: object, status: int = 0, **options: Any) -> Path:
    """Builds into folder/dist, with the static checks alone."""
    command = [ROCKPACK, "build", *words, "--python", PYTHON]
    run(
        *command,
        *([] if "--verify" in words else ["--verify", "static"]),
        cwd=folder,
        status=status,
        **options,
    )
    return folder / "dist"


def launcher(target: str, log: Path, *variables: str) -> tuple[str, str]:
    return "--launcher", shlex.join([*map(str, stand_in_gpu(target, log, EMULATOR)), *variables])


def mock_cuda_folder() -> Path:
    source = Path(__file__).with_name("mock_cuda.cc").read_text()
    return made_once("programs/mock-cuda", lambda work: compile_library(work / "libcuda.so.1", source))


def on_mock_cuda(*variables: str) -> tuple[str, str]:
    """The flag under which NVIDIA's driver is a mock. Its kernels are right only with MOCK_COMPUTES=1."""
    return "--launcher", shlex.join(["env", f"LD_LIBRARY_PATH={mock_cuda_folder()}", *variables])


def shared_object(folder: Path, name: str, source: str, *flags: object) -> bytes:
    return compile_library(folder / name, source, f"-Wl,-soname,{name}", *flags).read_bytes()


def plain_wheel(folder: Path) -> Path:
    """A package with no native code, for tests of what runs around it."""
    return write_wheel(
        folder, "pure", None, {"pure/selftest.py": b"print('installed')\n"}, tag="py3-none-any"
    )


def write_config(folder: Path, **keys: object) -> None:
    (folder / "rockpack.yaml").write_text(json.dumps({"schema": 1, **keys}))


def stored_evidence(folder: Path) -> list[Any]:
    runs = [json.loads(file.read_text()) for file in folder.glob("evidence/*.json")]
    return sorted(runs, key=lambda run: run["time"])


def with_driver(folder: Path, *versions: int, closed: Sequence[str] = ()) -> list[object]:
    """The start of a command line under which /sys and /dev show AMD GPUs of these gfx_target_versions.

    The device nodes are plain files. Those named in `closed` cannot be opened for writing.
    """
    nodes = folder / "sys/class/kfd/kfd/topology/nodes"
    devices = ["kfd"]
    for number, version in enumerate([0, *versions]):
        (nodes / str(number)).mkdir(parents=True, exist_ok=True)
        minor = 127 + number if version else 0
        properties = f"simd_count 4\ngfx_target_version {version}\ndrm_render_minor {minor}\n"
        (nodes / str(number) / "properties").write_text(properties)
        devices += [f"dri/renderD{minor}"] if version else []
    (folder / "sys/module/amdgpu").mkdir(parents=True, exist_ok=True)
    (folder / "sys/module/amdgpu/version").write_text("6.10.5\n")
    (folder / "node").touch()
    command: list[object] = [
        "bwrap",
        "--bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--bind",
        folder / "sys",
        "/sys",
        "--die-with-parent",
    ]
    command += ["--ro-bind", "/sys/devices/system", "/sys/devices/system"]
    for device in devices:
        command += ["--ro-bind" if device in closed else "--bind", folder / "node", f"/dev/{device}"]
    return command


def processes_with(marker: str) -> list[str]:
    """The processes whose command line or environment holds this text."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if marker.encode() in (process / "cmdline").read_bytes() + (process / "environ").read_bytes():
                found.append(process.name)
        except OSError:
            continue
    return found
