"""Checks that what was built installs and loads, with the host's ROCm hidden."""

import json
import shutil
import subprocess
from pathlib import Path

from benchmarks.workloads import interpreter
from kit.clients import client, make_venv, micromamba_install, uv_install
from kit.programs import PYTHON, only, run
from kit.sandbox import probe, without_rocm

# A case without kernels returns 7. One with kernels returns HIP's status: success, or no GPU.
SOUND_RESULTS = (7, 0, 100)
LOAD_LIBRARIES = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]]"


def require_loads(python: Path, package: str) -> None:
    result = probe(python, package, *without_rocm())
    if result not in SOUND_RESULTS:
        raise AssertionError(f"{package}.probe() returned {result} under {python}")


def check_wheel(wheel: Path, venv: Path) -> None:
    shutil.rmtree(venv, ignore_errors=True)
    python = make_venv(venv, interpreter(wheel))
    run(client("uv"), "pip", "install", "-q", "--no-cache", "--no-index", "--python", python, wheel)
    require_loads(python, wheel.name.split("-")[0])


def check_conda(channel: Path, name: str, work: Path) -> None:
    require_loads(micromamba_install(work / "micromamba", channel, name) / "bin/python", name)


def check_conda_libraries(channel: Path, name: str, work: Path) -> None:
    """For a package that holds libraries and no module."""
    prefix = micromamba_install(work / "micromamba", channel, name, conda_forge=False)
    run(*without_rocm(), PYTHON, "-c", LOAD_LIBRARIES, *sorted(prefix.glob("lib/libroc*")))


def check_other_conda_clients(channel: Path, name: str, work: Path) -> None:
    package = only(channel, "*/*.conda")
    env = {"CONDA_PKGS_DIRS": work / "conda-pkgs", "PIXI_CACHE_DIR": work / "pixi-cache", "HOME": work}
    python = micromamba_install(work / "conda", channel, "--only-deps", name) / "bin/python"
    run(client("conda"), "install", "-qy", "--offline", "-p", work / "conda", package, env=env)
    require_loads(python, name)
    (work / "pixi.toml").write_text(
        f'[workspace]\nchannels = [{json.dumps(channel.as_uri())}, "conda-forge"]\nplatforms = ["linux-64"]\n'
        f'[system-requirements]\nlibc = "2.36"\n[dependencies]\n{name} = "*"\n'
    )
    run(client("pixi"), "install", "--manifest-path", work / "pixi.toml", env=env)
    require_loads(work / ".pixi/envs/default/bin/python", name)


def check_huge_wheel(wheel: Path, venv: Path) -> None:
    """Each of the three readers inflates every member and checks its CRC."""
    test = "import sys, zipfile; sys.exit(zipfile.ZipFile(sys.argv[1]).testzip())"
    commands = [[str(PYTHON), "-c", test, str(wheel)], ["bsdtar", "-xOf", str(wheel)]]
    readers = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for command in commands]
    try:
        uv_install(venv, wheel)
    finally:
        failed = [reader.args for reader in readers if reader.wait() != 0]
    if failed:
        raise AssertionError(f"{failed} could not read {wheel}")
