"""On a machine without ROCm, device packages of ROCm 7 dispatch the kernels that a build for one GPU does."""

import random
import shutil

import pytest

from kit.clients import client
from kit.programs import only, run
from kit.rocm7 import (
    STACK_GPUS,
    build_root,
    calls_for,
    dispatches,
    inside,
    install_for_user,
    on_stand_in,
    user_root,
)
from kit.splitting import failed_ways
from kit.store import SOURCE
from kit.wheels import unzip, write_wheel

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

PAIR = "gfx90a,gfx1100"


@pytest.fixture(scope="module")
def build(rockpack7, work, wheel):
    flags = ["--verify", "static", "--cache-dir", work / "cache"]
    return lambda *words: rockpack7(work, "build", wheel, "--gpu", ",".join(STACK_GPUS), *flags, *words)


@pytest.fixture(scope="module")
def expected(build, work):
    build("--each-gpu", "-o", "each")
    kernels = {}
    for gpu in STACK_GPUS:
        python = install_for_user("uv", work / "each" / gpu, work / "one/env", "stack") / "bin/python"
        kernels |= {
            (gpu, name): dispatches(user_root(), work / "one", gpu, name, python) for name in calls_for(gpu)
        }
        shutil.rmtree(work / "one/env")
    shutil.rmtree(work / "each")
    assert all(kernels.values())
    return kernels


@pytest.fixture(scope="module")
def expected_of_pair(work, wheel):
    """Even unpackaged, rocBLAS chooses other kernels for a second kind of GPU than for that GPU alone."""
    path = f"PYTHONPATH={unzip(wheel, work / 'unpackaged')}"
    return {name: dispatches(build_root(), work, PAIR, name, path, "python3") for name in calls_for(PAIR)}


@pytest.fixture(scope="module")
def dist(build, work):
    assert "stays in the host" not in build("--split-gpus", "--format", "wheel,conda").stderr
    return work / "dist"


@pytest.mark.parametrize("installer", ["wheel", "uv", "conda"])
def test_each_gpu_and_two_in_one_process_dispatch_the_same(
    dist, expected, expected_of_pair, tmp_path, installer
):
    names = [f"stack-device-{gpu}" for gpu in STACK_GPUS] if installer == "conda" else ["stack[device-all]"]
    python = install_for_user(installer, dist, tmp_path / "env", *names) / "bin/python"
    for (gpu, name), kernels in expected.items():
        assert dispatches(user_root(), tmp_path, gpu, name, python) == kernels, (gpu, name)
    for name, kernels in expected_of_pair.items():
        assert dispatches(user_root(), tmp_path, PAIR, name, python) == kernels != set(), name


def test_uvs_symlinks_dispatch_the_same(dist, expected, tmp_path):
    uv = [*inside(user_root(), tmp_path, dist, client("uv")), client("uv"), "-q", "--cache-dir", "cache"]
    run(*uv, "venv", "--python", "/usr/bin/python3", "env")
    flags = ["--python", "env", "--link-mode", "symlink", "--no-index", "--find-links", dist]
    run(*uv, "pip", "install", *flags, "stack[device-gfx90a]")
    for name in calls_for("gfx90a"):
        kernels = dispatches(user_root(), tmp_path, "gfx90a", name, tmp_path / "env/bin/python")
        assert kernels == expected["gfx90a", name], name


def test_a_gpu_with_no_package_is_a_message_and_no_crash(dist, expected, tmp_path):
    python = install_for_user("uv", dist, tmp_path / "env", "stack[device-gfx90a]") / "bin/python"
    assert dispatches(user_root(), tmp_path, "gfx90a", "blas", python) == expected["gfx90a", "blas"]
    assert run(*inside(user_root(), tmp_path), python, "-c", "import stack").stderr == ""

    def launch(gpus, device, status):
        script = f"import stack, ctypes; ctypes.CDLL('libamdhip64.so.7').hipSetDevice({device});"
        script += "stack.probe('kernel')"
        return run(
            *on_stand_in(user_root(), tmp_path, gpus, tmp_path / "log"), python, "-c", script, status=status
        ).stderr

    said = launch("gfx1100", 0, status=1)
    assert "run: pip install 'stack[device-gfx1100]'" in said and "gave 98" in said
    # An integrated GPU often comes first.
    assert "gfx1036" not in launch("gfx1036,gfx90a", 1, status=0)
    said = launch("gfx1036,gfx90a", 0, status=1)
    assert "no device package for this machine's gfx1036" in said and "gave 98" in said


@pytest.mark.parametrize("flags", [[], ["--offload-compress"]])
def test_every_way_to_launch_returns_an_error_without_the_code(rockpack7, tmp_path, flags):
    # The table makes the code large enough to be mapped rather than copied, even when it is compressed.
    table = ",".join(map(str, random.Random(0).choices(range(1 << 31), k=50_000)))
    source = (SOURCE / "tests/runtime/launches.hip").read_text() + f"__device__ int table[] = {{{table}}};"
    (tmp_path / "launches.hip").write_text(source)
    targets = [f"--offload-arch={gpu}" for gpu in PAIR.split(",")]
    run(*inside(build_root(), tmp_path), "hipcc", *targets, *flags, "launches.hip", "-o", "launches")
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/launches": (tmp_path / "launches").read_bytes()})
    rockpack7(
        tmp_path, "build", wheel, "--split-gpus", "--gpu", PAIR, "--runtime", "system", "--verify", "static"
    )
    for each in tmp_path.glob("dist/*.whl"):
        unzip(each, tmp_path / "site")
    program = tmp_path / "site/pkg/launches"
    program.chmod(0o755)
    for gpus, expected in [
        ("gfx1036", {0: {True}}),
        ("gfx1036,gfx90a", {0: {True}, 1: {False}}),
        ("gfx1100,gfx90a,gfx1036", {0: {False}, 1: {False}, 2: {True}}),
    ]:
        failed, said = failed_ways(*on_stand_in(build_root(), tmp_path, gpus, tmp_path / "log"), program)
        assert failed == expected and said.count("gfx1036") == 1


def test_dispatch_passes_for_a_device_package(dist, portable, work):
    user = [*inside(user_root(), work, portable), portable / "bin/rockpack"]
    said = run(*user, "verify", only(dist, "*gfx1100*.whl"), "--level", "dispatch", "--verbose").stderr
    assert "call: rocblas" in said
