"""For each release of ROCm, an ordinary user gets the same dispatch level twenty times in a row."""

import shutil
import tempfile
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import environment
from kit.programs import PYTHON, only, run
from kit.projects import write_config
from kit.rocm7 import STACK_CONFIG, build_root, inside, llama_package, stack_wheel, user_root
from kit.sandbox import unprivileged
from kit.store import SOURCE
from kit.verifying import Report, build
from kit.wheels import compile_program

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

ROUNDS = 20
BASICS = SOURCE / "tests/runtime/basics.hip"


@pytest.fixture
def folder(portable):
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory() as name:
        shutil.copytree(portable, Path(name, "rockpack"), symlinks=True)
        yield Path(name)


def repeat(folder, machine, gpu, version, calls, *command):
    """Verifies the folder's wheel, and runs the command, which exits 0 if it works."""
    run("chmod", "-R", "a+rwX", folder)
    rockpack = [*machine, *unprivileged(), folder / "rockpack/bin/rockpack"]
    wheel = only(folder, "dist/*.whl")
    for _ in range(ROUNDS):
        words = ["verify", wheel, "--level", "dispatch", "--gpu", gpu, "--no-cache", "--json"]
        report = Report(run(*rockpack, *words, cwd=folder))
        assert report.check("start")["summary"].startswith(version)
        assert set(report.outcomes("dispatch").values()) == {"passed"}
        assert sum(name.startswith("call: ") for name in report.outcomes("dispatch")) >= calls
        if command:
            run(*rockpack, "run", "--gpu", gpu, "--", *command, cwd=folder)


def test_rocm_5_2(folder):
    build(folder, case("large"), "--gpu", "gfx90a")
    basics = compile_program(folder / "basics", BASICS.read_text(), gpus=["gfx90a"])
    repeat(folder, ["env", f"PATH={PYTHON.parent}"], "gfx90a", "HIP 5.2", 2, basics)


def test_rocm_6_3(folder):
    flags = ["--rocm", environment("hip63"), "--include", "libstdc++.so.6"]
    build(folder, case("kernel_hip63"), "--gpu", "gfx1030", *flags)
    repeat(folder, ["env", f"PATH={PYTHON.parent}"], "gfx1030", "HIP 6.3", 0)


def test_rocm_6_4(folder, rockpack7):
    write_config(folder, llama_package(), gpus=["gfx1100"], compression="fast")
    rockpack7(folder, "build", "--verify", "static", "--no-cache")
    (folder / "rockpack.yaml").unlink()
    repeat(folder, [*inside(user_root(), folder), f"TMPDIR={folder}"], "gfx1100", "HIP 6.4", 1)


def test_rocm_7_2(folder, rockpack7):
    (folder / "rockpack.yaml").write_text(STACK_CONFIG)
    flags = ["--gpu", "gfx1100", "--verify", "static", "--no-cache", "--compression", "fast"]
    rockpack7(folder, "build", shutil.copy(stack_wheel(), folder), *flags)
    machine = inside(build_root(), folder)
    run(*machine, "hipcc", "-O1", "-w", "--offload-arch=gfx1100", shutil.copy(BASICS, folder), "-o", "basics")
    repeat(folder, [*machine, f"TMPDIR={folder}"], "gfx1100", "HIP 7.2", 12, folder / "basics")
