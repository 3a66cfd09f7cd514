"""On a machine without ROCm, device packages of ROCm 7 dispatch the kernels that a build for one GPU does."""

import shutil

import pytest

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
from kit.wheels import unzip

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
    assert "there is no device package for this machine's gfx1036" in launch("gfx1036,gfx90a", 1, status=0)
    assert "gave 98" in launch("gfx1036,gfx90a", 0, status=1)


def test_dispatch_passes_for_a_device_package(dist, portable, work):
    user = [*inside(user_root(), work, portable), portable / "bin/rockpack"]
    said = run(*user, "verify", only(dist, "*gfx1100*.whl"), "--level", "dispatch", "--verbose").stderr
    assert "call: rocblas" in said
