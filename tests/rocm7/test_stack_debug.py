"""With its debug information moved out, `stack` is far smaller and dispatches the same kernels."""

import shutil

import pytest

from kit.programs import only, run
from kit.projects import record_of
from kit.rocm7 import STACK_GPUS, build_root, calls_for, dispatches, install_for_user, user_root
from kit.wheels import unzip

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]


@pytest.fixture(scope="module")
def dist(rockpack7, work, wheel):
    flags = [
        "--gpu",
        ",".join(STACK_GPUS),
        "--split-gpus",
        "--split-debug",
        "--verify",
        "static",
        "--no-cache",
    ]
    rockpack7(work, "build", wheel, *flags)
    return work / "dist"


def test_a_device_wheel_is_small_and_its_kernels_dwarf_can_be_read(dist):
    assert only(dist, "stack_device_gfx1100-*.whl").stat().st_size < 75_000_000
    files = record_of(dist, "stack_device_gfx1100-*")["debug_files"]
    median = sorted(files, key=lambda file: file["size"])[len(files) // 2]
    stored = dist / f"debuginfod/buildid/{median['id']}/debuginfo"
    assert "DW_TAG_subprogram" in run("llvm-dwarfdump-19", "--recurse-depth=1", stored).stdout


@pytest.mark.parametrize("gpu", STACK_GPUS)
def test_each_call_dispatches_what_it_did_unpackaged(dist, work, wheel, gpu):
    tree = work / "unpackaged"
    path = f"PYTHONPATH={tree if tree.exists() else unzip(wheel, tree)}"
    user = work / "user"
    python = install_for_user("uv", dist, user / "env", f"stack[device-{gpu}]") / "bin/python"
    for name in calls_for(gpu):
        before = dispatches(build_root(), work, gpu, name, path, "python3")
        assert before and dispatches(user_root(), user, gpu, name, python) == before, name
    shutil.rmtree(user)
