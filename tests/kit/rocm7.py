"""Two Debian machines as folders: one that builds with ROCm 7, and a user's, which has Python alone."""

import os
import re
import shutil
from collections import Counter
from pathlib import Path

from kit.clients import Unavailable, client, micromamba_install
from kit.programs import only, run
from kit.sandbox import preload_for, stand_in_gpu
from kit.splitting import ON_EACH_DEVICE
from kit.store import BUILD, SOURCE, made_once
from kit.wheels import write_wheel

# ROCm 7.2 is in experimental. hipSPARSELt's headers are left out, since one of them is hipBLASLt's too.
ROCM = """hipcc libamdhip64-dev librocm-core-dev rocminfo rocm-smi librocm-smi-dev amd-smi libamd-smi-dev
    librocblas-dev libhipblas-dev libhipblaslt-dev libhipsparselt0 librocfft-dev libmiopen-dev librccl-dev
    librocrand-dev librocsparse-dev librocsolver-dev librocprim-dev libhipcub-dev librocthrust-dev
    librocwmma-dev libhipfft-dev libhiprand-dev libhipsolver-dev libhipsparse-dev""".split()
# llama.cpp and MIGraphX bring HIP 6.4 and rocBLAS 4, so the machine has two versions of each.
BUILD_TOOLS = """python3-dev cmake make g++ llama.cpp llama.cpp-tests libggml0-backend-hip migraphx
    python3-torch libtorch-dev pybind11-dev""".split()
BENCHES = ["librocblas5-bench", "libhipblaslt1-bench"]
HEADERS = """libamdhip64-dev libhsa-runtime-dev librocblas-dev libhipblas-common-dev libhipblaslt-dev
    librocfft-dev libmiopen-dev librccl-dev librocrand-dev librocsparse-dev librocsolver-dev
    librocm-smi-dev libamd-smi-dev libdrm-dev libhipblas-dev libhipfft-dev libhiprand-dev libhipsolver-dev
    libhipsparse-dev""".split()
KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
STACK_GPUS = ("gfx908", "gfx90a", "gfx1030", "gfx1100", "gfx1201")
# With comgr linked outright, every tool bundles the same libraries.
STACK_LIBRARIES = (
    "rocblas hipblas hipblaslt rocfft MIOpen rccl rocrand rocsparse rocsolver hiprtc amd_comgr".split()
)
STACK_CALLS = ("kernel", "blas", "solver", "lt", "fft", "conv", "rtc0", "rtc", "rtc_c")
# Debian's MIOpen lacks some assembly sources, packaged or not.
STACK_SETTINGS = ("MIOPEN_DEBUG_GCN_ASM_KERNELS=0",)
STACK_CONFIG = """rules:
  libraries: [{match: libMIOpen.so*, environment: {MIOPEN_DEBUG_GCN_ASM_KERNELS: {value: "0"}}}]
"""
GGML_OPERATIONS = (
    "SQR SQRT SIN COS CLAMP SCALE ARANGE SUM LEAKY_RELU DIAG_MASK_INF TIMESTEP_EMBEDDING LOG".split()
)


def debian_mirror() -> str:
    return run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").stdout.split()[0]


def headers() -> Path:
    """ROCm 7's include folder alone, which needs no root."""

    def make(work: Path) -> None:
        (work / "lists/partial").mkdir(parents=True)
        (work / "sources.list").write_text(
            "".join(
                f"deb [signed-by={KEYRING}] {debian_mirror()} {suite} main\n"
                for suite in ["sid", "experimental"]
            )
        )
        places = {"Etc::SourceList": "sources.list", "Etc::SourceParts": "none", "State::Lists": "lists"}
        apt = ["apt-get", "-qq", f"-oDir::Cache={work}", "-oDir::State::Status=/dev/null"]
        apt += [f"-oDir::{key}={work / name}" for key, name in places.items()]
        run(*apt, "update")
        run(*apt, "download", "-t", "experimental", *HEADERS, cwd=work)
        for package in work.glob("*.deb"):
            run("dpkg-deb", "--extract", package, work)

    return made_once("roots/headers", make) / "usr/include"


def make_root(root: Path, from_experimental: list[str], from_unstable: list[str]) -> None:
    """The root gets this machine's Debian mirror and its settings for apt."""
    if os.geteuid() != 0:
        raise Unavailable("making a Debian root needs the root user")
    mirror = debian_mirror()
    settings = run("apt-config", "dump", "--no-empty", "Acquire::Check-Valid-Until", "Acquire::Check-Date")
    run(
        "mmdebstrap",
        "--quiet",
        "--variant=apt",
        f"--keyring={KEYRING}",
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
    return made_once("roots/build", lambda root: make_root(root, ROCM + BENCHES, BUILD_TOOLS))


def user_root() -> Path:
    return made_once("roots/user", lambda root: make_root(root, [], []))


def cluster_root() -> Path:
    """A user's machine with InfiniBand's libraries, which Debian's PyTorch needs from the host."""
    return made_once("roots/cluster", lambda root: make_root(root, [], ["libibverbs1", "ibverbs-providers"]))


def developer_root() -> Path:
    """A user's machine with a compiler and CMake."""
    return made_once("roots/developer", lambda root: make_root(root, ["libc6-dev"], ["cmake", "make", "g++"]))


def debian11_root() -> Path:
    """An older machine, with glibc 2.31 and Python 3.9."""

    def make(root: Path) -> None:
        if os.geteuid() != 0:
            raise Unavailable("making a Debian root needs the root user")
        options = ["--quiet", "--variant=apt", f"--keyring={KEYRING}", "--include=python3-venv,gcc,libc6-dev"]
        # Its binaries are in /usr, as inside() expects.
        merged = '--setup-hook=cd "$1"; for d in bin sbin lib lib64; do mkdir -p usr/$d; ln -s usr/$d; done'
        dates = '--aptopt=Acquire::Check-Valid-Until "false"'
        run("mmdebstrap", *options, merged, dates, "bullseye", root, f"deb {debian_mirror()} bullseye main")

    return made_once("roots/debian11", make)


def inside(root: Path, work: Path, *readable: Path) -> list[object]:
    """The start of a command line that runs in the root. Of this machine it sees only the paths given."""
    command: list[object] = ["bwrap", "--die-with-parent", "--dev", "/dev", "--proc", "/proc"]
    command += ["--chmod", "1777", "/dev/shm"]
    for name in ["usr", "etc", "var"]:
        command += ["--ro-bind", root / name, f"/{name}"]
    for name in ["bin", "sbin", "lib", "lib64"]:
        command += ["--symlink", f"usr/{name}", f"/{name}"]
    command += ["--ro-bind", "/sys", "/sys", "--dir", "/tmp", "--dir", "/home/user"]
    # bwrap would close the folders above a mount to other users.
    for path in [work, *readable]:
        command += ["--dir", path.parent]
    for path in readable:
        command += ["--ro-bind", path, path]
    variables = ["PATH=/usr/bin", "HOME=/home/user", "LANG=C.UTF-8"]
    return [*command, "--bind", work, work, "--chdir", work, "env", "-i", *variables]


def stack_wheel(version: str = "1.0", more_code: str = "") -> Path:
    """An unrepaired wheel that links eleven ROCm libraries. Its probe() takes one of STACK_CALLS."""
    source = (SOURCE / "tests/rocm7/calls.hip").read_text() + more_code

    def make(work: Path) -> None:
        work.mkdir()
        (work / "calls.hip").write_text(source)
        run(
            *inside(build_root(), work),
            *[
                "hipcc",
                "-O2",
                "-fPIC",
                "-shared",
                "calls.hip",
                "-o",
                "_core.so",
                "-DPy_LIMITED_API=0x030b0000",
            ],
            f"-I/usr/include/{only(build_root() / 'usr/include', 'python3*').name}",
            *(f"--offload-arch={gpu}" for gpu in STACK_GPUS),
            *["-Wl,--no-as-needed", *(f"-l{name}" for name in STACK_LIBRARIES)],
        )
        write_wheel(work, "stack", (work / "_core.so").read_bytes(), version=version)

    return only(made_once(f"inputs/stack-{version}", make), "*.whl")


def program(pattern: str) -> str:
    """The path that the one match has in the build root."""
    return f"/{only(build_root(), pattern).relative_to(build_root())}"


def llama_package() -> dict[str, object]:
    """Debian's llama.cpp with its operator tests, as an item of `packages:`."""
    backends = "/usr/lib/x86_64-linux-gnu/ggml/backends0"
    files = {
        "/usr/bin/llama-*": "bin",
        program("usr/libexec/*/llama.cpp-tests/test-backend-ops"): "bin/",
        f"{backends}/libggml-cpu-x64.so": "bin/",
        f"{backends}/libggml-hip.so": "lib/ggml/",
    }
    return {"name": "llama", "files": files, "environment": {"GGML_BACKEND_PATH": "lib/ggml/libggml-hip.so"}}


def make_portable(folder: Path) -> Path:
    """Unpacks rockpack's own tarball there: the roots lack the libraries that it was linked against."""
    run(SOURCE / "packaging/build.sh", folder / "dist", env={"ROCKPACK_BUILD": BUILD})
    run("tar", "-xf", only(folder, "dist/*.tar.zst"), "-C", folder, "--strip-components=1")
    return folder


def on_stand_in(root: Path, work: Path, gpu: str, log: Path) -> list[object]:
    """As inside(), with one stand-in GPU."""
    return [*inside(root, work, preload_for(gpu).parent), *stand_in_gpu(gpu, log)]


def calls_for(gpu: str) -> list[str]:
    """hipBLASLt leaves gfx1030 out on purpose. Even unpackaged, it serves one kind of GPU in a process."""
    has_lt = gpu != "gfx1030" and "," not in gpu
    return [name for name in STACK_CALLS if name != "lt" or has_lt]


def dispatches(root: Path, work: Path, gpu: str, name: str, *python: object) -> set[str]:
    """The kernels that one of STACK_CALLS launches on the stand-in, or on each of several."""
    log = work / "dispatches"
    log.unlink(missing_ok=True)
    run(
        *on_stand_in(root, work, gpu, log),
        *STACK_SETTINGS,
        *python,
        "-c",
        ON_EACH_DEVICE.format(package="stack", count=gpu.count(",") + 1, argument=repr(name)),
    )
    return {line for line in log.read_text().splitlines() if line.startswith("dispatch ")}


def kernels_of(root: Path, work: Path, gpu: str, *command: object, status: int = 0) -> Counter[str]:
    """How often the command launches each kernel on the stand-in."""
    log = work / "dispatches"
    log.unlink(missing_ok=True)
    run(*on_stand_in(root, work, gpu, log), *command, status=status)
    return Counter(re.findall(r"^dispatch (\S+)", log.read_text(), re.MULTILINE))


def user_glibc() -> str:
    return run("chroot", user_root(), "getconf", "GNU_LIBC_VERSION").stdout.split()[1]


def install_for_user(format: str, dist: Path, prefix: Path, *names: str, python: str = "3.12") -> Path:
    """Installs with pip or uv in the user's root, or with micromamba, which brings its own Python."""
    prefix.parent.mkdir(exist_ok=True)
    user = inside(user_root(), prefix.parent, dist)
    if format == "conda":
        return micromamba_install(prefix, dist / "conda", *names, f"python={python}", glibc=user_glibc())
    if format == "uv":
        uv = [*inside(user_root(), prefix.parent, dist, client("uv")), client("uv"), "--quiet", "--no-cache"]
        run(*uv, "venv", "--python", "/usr/bin/python3", prefix)
        run(*uv, "pip", "install", "--python", prefix, "--no-index", "--find-links", dist, *names)
        return prefix
    run(*user, "python3", "-m", "venv", prefix)
    run(*user, prefix / "bin/pip", "install", "-q", "--no-index", "--find-links", dist, *names)
    return prefix
