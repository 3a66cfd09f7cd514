"""The real programs that judge rockpack's output, from conda-forge."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from kit.programs import PYTHON, run
from kit.store import made_once_at

ENVIRONMENTS = {
    "clients": [
        "python=3.12",
        "uv",
        "patchelf>=0.19",
        "auditwheel",
        "conda-package-handling",
        "wheel",
        "pip",
    ],
    "conda": ["conda", "pixi", "rattler-build"],
    "hip63": ["hip-runtime-amd=6.3.3"],
    "lint": ["ruff", "mypy", "actionlint"],
    "minio": ["minio-server", "cosign", "rclone"],
    "moto": ["moto", "flask", "flask-cors"],
    "pytorch": ["python=3.11", "pytorch-cpu", "numpy"],
}
PROGRAMS = {
    "clients": ["uv", "patchelf", "auditwheel", "cph", "wheel"],
    "conda": ["conda", "pixi", "rattler-build"],
    "lint": ["ruff", "mypy", "actionlint"],
    "minio": ["minio", "cosign", "rclone"],
}


class Unavailable(Exception):
    """Skips a test, except under CI=true."""


def micromamba() -> Path:
    found = shutil.which("micromamba")
    if not found:
        raise Unavailable("needs micromamba on PATH: see https://mamba.readthedocs.io for how to install it")
    return Path(found)


def environment_of(*specs: str) -> Path:
    """The prefix of a conda-forge environment. It is shared: never write to it."""
    program = micromamba()
    key = hashlib.sha256(" ".join(specs).encode()).hexdigest()[:8]
    return made_once_at(
        Path("envs", key),
        lambda prefix: run(
            program, "create", "-qy", "-p", prefix, "--override-channels", "-c", "conda-forge", *specs
        ),
    )


def environment(name: str) -> Path:
    return environment_of(*ENVIRONMENTS[name])


def client(program: str) -> Path:
    name = next(name for name, programs in PROGRAMS.items() if program in programs)
    return environment(name) / "bin" / program


def make_venv(folder: Path, python: Path = PYTHON) -> Path:
    """Returns the interpreter of a new, empty virtual environment."""
    run(python, "-m", "venv", "--without-pip", folder)
    return folder / "bin/python"


def pip_install(folder: Path, *arguments: object) -> Path:
    """Installs into a new virtual environment, with no default index, and returns its interpreter."""
    python = make_venv(folder)
    index = [] if "--index-url" in arguments else ["--no-index"]
    run(
        PYTHON,
        "-m",
        "pip",
        "--isolated",
        "--python",
        python,
        "install",
        "-q",
        "--no-cache-dir",
        "--disable-pip-version-check",
        *index,
        *arguments,
    )
    return python


def uv_install(folder: Path, *arguments: object, base: Path = PYTHON) -> Path:
    """As pip_install."""
    python = make_venv(folder, base)
    index = [] if "--index-url" in arguments else ["--no-index"]
    run(client("uv"), "pip", "install", "-q", "--no-cache", "--python", python, *index, *arguments)
    return python


def micromamba_install(
    prefix: Path, channel: object, *specs: str, conda_forge: bool = True, glibc: str | None = None
) -> Path:
    """Solves and installs from `channel`, and returns the new prefix.

    Tests make different packages under one name, so these go to a package cache of their own. conda-forge's
    are taken from the usual cache. `glibc` is that of the machine that will use the prefix, if it is another.
    """
    channels = ["-c", channel, *(["-c", "conda-forge"] if conda_forge else [])]
    own_cache = prefix.with_name(prefix.name + "-pkgs")
    info = json.loads(run(micromamba(), "info", "--json").stdout)
    caches = ",".join([str(own_cache), *(info["package cache"] if conda_forge else [])])
    run(
        micromamba(),
        "create",
        "-qy",
        "-p",
        prefix,
        "--override-channels",
        *channels,
        *specs,
        env={"CONDA_PKGS_DIRS": caches, "CONDA_OVERRIDE_GLIBC": glibc},
    )
    return prefix


def conda_install(prefix: Path, channel: object, *specs: str) -> Path:
    """From that channel alone, with conda's own checks on."""
    home = prefix.with_name(prefix.name + "-home")
    settings = {"CONDA_PKGS_DIRS": home / "pkgs", "CONDA_SAFETY_CHECKS": "enabled", "HOME": home}
    checks = {"CONDA_EXTRA_SAFETY_CHECKS": "true", "CONDA_NOTIFY_OUTDATED_CONDA": "false"}
    words = ["create", "-qy", "-p", prefix, "--override-channels", "-c", channel, *specs]
    run(client("conda"), *words, env={**settings, **checks})
    return prefix


def pixi_install(folder: Path, channel: str, name: str, version: str) -> Path:
    """Makes a workspace, and returns its environment's prefix."""
    folder.mkdir(exist_ok=True)
    (folder / "pixi.toml").write_text(
        f'[workspace]\nchannels = ["{channel}"]\nplatforms = ["linux-64"]\n'
        f'[system-requirements]\nlibc = "2.36"\n[dependencies]\n{name} = "{version}"\n'
    )
    run(client("pixi"), "install", cwd=folder, env={"PIXI_CACHE_DIR": folder / "cache", "HOME": folder})
    return folder / ".pixi/envs/default"


def in_chromium(page: Path, profile: Path) -> str:
    """The document as the browser has built it."""
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync" + (" --no-sandbox" if os.geteuid() == 0 else "")
    return run("chromium", *flags.split(), f"--user-data-dir={profile}", "--dump-dom", page.as_uri()).stdout
