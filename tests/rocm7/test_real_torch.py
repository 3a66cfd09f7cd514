"""Debian's PyTorch with device packages, and an extension for it, on a machine without ROCm."""

import json
import re
import shutil

import pytest

from kit.programs import only, run
from kit.projects import record_of
from kit.rocm7 import (
    STACK_CONFIG,
    STACK_SETTINGS,
    build_root,
    cluster_root,
    inside,
    install_for_user,
    kernels_of,
    on_stand_in,
)
from kit.torch_wheel import GPUS, OPERATORS, python_version, requirement_wheels, torch_wheel
from kit.wheels import unzip, write_wheel

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

BOTH = ("--gpu", ",".join(GPUS))
# Prints the kernels that each operator launches. MIOpen repeats some of them while it searches.
EACH_OPERATOR = """
import json, os, re, sys, torch
kernels = {}
with open(os.environ["ROCKPACK_STAND_IN_LOG"], "a+") as log:
    for name in sys.argv[1:]:
        torch.ops.rocm.operate(name)
        kernels[name] = sorted(set(re.findall(r"^dispatch (\\S+)", log.read(), re.MULTILINE)))
print(json.dumps(kernels))
"""
ON_THE_CPU = """
import importlib.metadata, torch, torch.distributed as distributed, torch.multiprocessing as multiprocessing
model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4))
model(torch.randn(2, 3, 8, 8)).sum().backward()
torch.optim.Adam(model.parameters()).step()
assert torch.linalg.inv(2 * torch.eye(3))[0, 0] == 0.5 and torch.fft.fft(torch.ones(4))[0] == 4
multiprocessing.set_sharing_strategy("file_system")
torch.ones(3).share_memory_()
distributed.init_process_group("gloo", store=distributed.HashStore(), rank=0, world_size=1)
distributed.all_reduce(torch.ones(3))
assert importlib.metadata.entry_points(name="torchrun")
"""
OPENS_HIP_BY_NAME = """
from torch.cuda import _utils
_utils._get_hip_runtime_library(), _utils._get_hiprtc_library()
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64" in line or "libhiprtc" in line})
"""
EXTENSION = """
#include <hip/hip_runtime.h>
#include <hipblas/hipblas.h>
#include <torch/csrc/stable/library.h>
__global__ void halve(float* x) { x[threadIdx.x] /= 2; }
static void boxed(StableIValue*, uint64_t, uint64_t) {
  float *x = nullptr, two = 2;
  hipblasHandle_t blas = nullptr;
  if (hipMalloc(&x, 1024) || hipblasCreate(&blas) || hipblasSscal(blas, 64, &two, x, 1)) abort();
  halve<<<1, 64>>>(x);
  if (hipGetLastError() || hipDeviceSynchronize()) abort();
}
STABLE_TORCH_LIBRARY(ext, library) { library.def("halve() -> ()"); }
STABLE_TORCH_LIBRARY_IMPL(ext, CompositeExplicitAutograd, library) { library.impl("halve", &boxed); }
"""


def operators_on(root, work, gpu, *python):
    (work / "log").unlink(missing_ok=True)
    said = run(*on_stand_in(root, work, gpu, work / "log"), *python, "-c", EACH_OPERATOR, *OPERATORS).stdout
    return json.loads(said.splitlines()[-1])


@pytest.fixture(scope="module")
def tree(work):
    return unzip(torch_wheel(), work / "unpackaged")


@pytest.fixture(scope="module")
def unpackaged(work, tree):
    python = [*STACK_SETTINGS, f"PYTHONPATH={tree}", "python3"]
    kernels = {gpu: operators_on(build_root(), work, gpu, *python) for gpu in GPUS}
    assert all(launched or name == "nccl" for each in kernels.values() for name, launched in each.items())
    return kernels


@pytest.fixture(scope="module")
def dist(rockpack7, work):
    """The config has only the variable without which Debian's MIOpen fails, packaged or not."""
    (work / "rockpack.yaml").write_text(STACK_CONFIG)
    words = [*BOTH, "--split-gpus", "--format", "wheel,conda", "--compression", "fast", "--no-cache"]
    rockpack7(work, "build", shutil.copy(torch_wheel(), work), *words)
    for wheel in requirement_wheels().glob("*.whl"):
        shutil.copy(wheel, work / "dist")
    return work / "dist"


@pytest.fixture(scope="module")
def environments(dist, work):
    devices = [f"torch-device-{gpu}" for gpu in GPUS]
    return {
        "wheel": install_for_user("uv", dist, work / "wheel/env", "torch[device-all]"),
        "conda": install_for_user("conda", dist, work / "conda/env", *devices, python=python_version()),
    }


@pytest.fixture(params=["wheel", "conda"])
def prefix(request, environments):
    return environments[request.param]


@pytest.mark.parametrize("gpu", GPUS)
def test_each_operator_launches_what_it_did_unpackaged(prefix, unpackaged, gpu):
    assert operators_on(cluster_root(), prefix.parent, gpu, prefix / "bin/python") == unpackaged[gpu]


def test_the_rest_of_torch_works(prefix):
    run(
        *inside(cluster_root(), prefix.parent),
        "GLOO_SOCKET_IFNAME=lo",
        prefix / "bin/python",
        "-c",
        ON_THE_CPU,
    )


@pytest.mark.parametrize("root", [cluster_root, build_root])
def test_torch_opens_its_own_hip_by_name_with_or_without_rocm_on_the_machine(prefix, root):
    mapped = run(
        *inside(root(), prefix.parent), prefix / "bin/python", "-c", OPENS_HIP_BY_NAME
    ).stdout.split()
    assert mapped and all(path.startswith(str(prefix)) for path in mapped)


def test_the_machine_needs_are_what_the_users_root_has(dist):
    needs = record_of(dist, "torch-*.whl*")["machine_needs"]
    named = {need["supplied_by"].split()[0] for need in needs if need["kind"] == "library"}
    assert named == {"libibverbs1", "ibverbs-providers"}


def test_an_extension_needs_no_config_and_launches_what_it_did_unpackaged(
    rockpack7, work, dist, tree, environments
):
    folder = work / "ext"
    folder.mkdir()
    (folder / "ext.hip").write_text(EXTENSION)
    python = environments["wheel"] / "bin/python"
    lib = only(python.parents[1], "lib/*/site-packages/torch/lib")
    flags = ["-std=c++20", "-O1", "-fPIC", "-shared", *(f"--offload-arch={gpu}" for gpu in GPUS)]
    link = [f"-L{lib}", "-ltorch_cpu", "-lhipblas", "-o", folder / "libext.so"]
    run(*inside(build_root(), work), "hipcc", *flags, folder / "ext.hip", *link)
    files = {
        "ext/libext.so": (folder / "libext.so").read_bytes(),
        "ext/__init__.py": b"import torch\ntorch.ops.load_library(__path__[0] + '/libext.so')\n",
    }
    wheel = write_wheel(
        folder, "ext", None, files, tag="py3-none-linux_x86_64", metadata="Requires-Dist: torch\n"
    )
    (work / "rockpack.yaml").unlink()
    rockpack7(work, "build", wheel, *BOTH, "--python", python, "-o", folder / "dist")

    record = record_of(folder / "dist")
    assert record["archive"]["size"] < 100_000
    assert {re.sub(r"\s", "", each) for each in record["requirements"]} == {
        "torch",
        "torch>=2.14",
        *(f"torch-device-{gpu}>=2.14" for gpu in GPUS),
    }
    shutil.copy(only(folder, "dist/*.whl"), dist)
    user = work / "ext-user"
    installed = install_for_user("uv", dist, user / "env", "ext") / "bin/python"
    use = ["-c", "import ext, torch; torch.ops.ext.halve()"]
    path = f"PYTHONPATH={tree}:{unzip(wheel, folder / 'unpackaged')}"
    for gpu in GPUS:
        before = kernels_of(build_root(), work, gpu, path, "python3", *use)
        assert kernels_of(cluster_root(), user, gpu, installed, *use) == before
        assert any("halve" in name for name in before) and any("scal" in name for name in before)
