"""Two Debian machines as folders: one that builds with ROCm 7, and a user's, which has Python alone."""

import os
import shutil
from pathlib import Path

from kit.clients import Unavailable, micromamba_install
from kit.programs import run
from kit.sandbox import NULLGPU, stand_in_gpu
from kit.store import made_once

# ROCm 7.2 is in experimental. hipSPARSELt's headers are left out, since one of them is hipBLASLt's too.
ROCM = """hipcc libamdhip64-dev librocm-core-dev rocminfo rocm-smi librocm-smi-dev amd-smi libamd-smi-dev
    librocblas-dev libhipblas-dev libhipblaslt-dev libhipsparselt0 librocfft-dev libmiopen-dev librccl-dev
    librocrand-dev librocsparse-dev librocsolver-dev librocprim-dev libhipcub-dev librocthrust-dev
    librocwmma-dev""".split()
# llama.cpp brings HIP 6.4 and rocBLAS 4, so the machine has two versions of each.
BUILD_TOOLS = "python3-dev cmake make g++ llama.cpp libggml0-backend-hip".split()


def make_root(root: Path, from_experimental: list[str], from_unstable: list[str]) -> None:
    """The root gets this machine's Debian mirror and its settings for apt."""
    if os.geteuid() != 0:
        raise Unavailable("making a Debian root needs the root user")
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").stdout.split()[0]
    settings = run("apt-config", "dump", "--no-empty", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
    run(
        "mmdebstrap",
        "--quiet",
        "--variant=apt",
        "--keyring=/usr/share/keyrings/debian-archive-keyring.gpg",
        f'--aptopt=APT::Install-Recommends "false"; {settings.stdout}',
        "sid",
        root,
        f"deb {mirror} sid main",
        f"deb {mirror} experimental main",
    )
    for name in ["hosts", "resolv.conf"]:
        shutil.copy(Path("/etc", name), root / "etc")
    for words in [
        ["update"],
        ["install", "-t", "experimental", "libc6", "libstdc++6", *from_experimental],
        ["install", "python3-venv", "strace", *from_unstable],
        ["clean"],
    ]:
        run(
            "chroot", root, "apt-get", "-qqy", *words, env={"DEBIAN_FRONTEND": "noninteractive"}, timeout=3600
        )


def build_root() -> Path:
    return made_once("roots/build", lambda root: make_root(root, ROCM, BUILD_TOOLS))


def user_root() -> Path:
    return made_once("roots/user", lambda root: make_root(root, [], []))


def developer_root() -> Path:
    """A user's machine with a compiler and CMake."""
    return made_once("roots/developer", lambda root: make_root(root, ["libc6-dev"], ["cmake", "make", "g++"]))


def inside(root: Path, work: Path, *readable: Path) -> list[object]:
    """The start of a command line that runs in the root. Of this machine it sees only the paths given."""
    command: list[object] = ["bwrap", "--die-with-parent", "--dev", "/dev", "--proc", "/proc"]
    for name in ["usr", "etc", "var"]:
        command += ["--ro-bind", root / name, f"/{name}"]
    for name in ["bin", "sbin", "lib", "lib64"]:
        command += ["--symlink", f"usr/{name}", f"/{name}"]
    command += ["--ro-bind", "/sys", "/sys", "--dir", "/tmp", "--dir", "/home/user"]
    for path in readable:
        command += ["--ro-bind", path, path]
    variables = ["PATH=/usr/bin", "HOME=/home/user", "LANG=C.UTF-8"]
    return [*command, "--bind", work, work, "--chdir", work, "env", "-i", *variables]


def on_stand_in(root: Path, work: Path, gpu: str, log: Path) -> list[object]:
    """As inside(), with one stand-in GPU."""
    return [*inside(root, work, NULLGPU), *stand_in_gpu(gpu, log)]


def install_for_user(format: str, dist: Path, prefix: Path, *names: str) -> Path:
    """Installs with pip in the user's root, or with micromamba, which brings its own Python."""
    user = inside(user_root(), prefix.parent, dist)
    if format == "conda":
        glibc = run(*user, "getconf", "GNU_LIBC_VERSION").stdout.split()[1]
        return micromamba_install(prefix, dist / "conda", *names, "python=3.12", glibc=glibc)
    run(*user, "python3", "-m", "venv", prefix)
    run(*user, prefix / "bin/pip", "install", "-q", "--no-index", "--find-links", dist, *names)
    return prefix
