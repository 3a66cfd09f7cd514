"""On a machine without ROCm, a packaged program launches the kernels that it did unpackaged, as often."""

import shutil

import pytest

from kit.projects import write_config
from kit.rocm7 import (
    GGML_OPERATIONS,
    STACK_SETTINGS,
    build_root,
    install_for_user,
    kernels_of,
    llama_package,
    program,
    user_root,
)

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

GPUS = ["gfx90a", "gfx1100"]
SIZES = "-m 128 -n 128 -k 128 --iters 1 --cold_iters 0".split()
BENCHES = {
    "rocblas-bench": [["-f", "gemm", "-r", "f32_r", *SIZES], ["-f", "trsm", "-r", "f64_r", *SIZES]],
    "hipblaslt-bench": [["-r", "f16_r", "--compute_type", "f32_r", *SIZES]],
    "hipblaslt-bench-extop-softmax": [["-m", "16", "-n", "16"]],
    "hipblaslt-bench-extop-matrixtransform": [["-m", "64", "-n", "64"]],
}


@pytest.fixture
def compare(rockpack7, tmp_path):
    """Builds and installs a package. Each use is a program of the build machine, and its arguments."""

    def compare_uses(package, uses, status=0, settings=(), **keys):
        write_config(tmp_path, package, gpus=GPUS, split_gpus=True, compression="fast", **keys)
        rockpack7(tmp_path, "build", "--no-cache")
        user = tmp_path / "user"
        prefix = install_for_user("uv", tmp_path / "dist", user / "env", f"{package['name']}[device-all]")
        shutil.rmtree(tmp_path / "dist")
        for gpu in GPUS:
            for path, *words in uses:
                before = kernels_of(build_root(), tmp_path, gpu, *settings, path, *words, status=status)
                packaged = prefix / "bin" / path.rpartition("/")[2]
                after = kernels_of(user_root(), user, gpu, packaged, *words, status=status)
                print(gpu, packaged.name, *words, f": {before.total()} launches of {len(before)} kernels")
                assert after == before, (gpu, path, words)
                assert any(not name.startswith("__amd_rocclr") for name in before), (gpu, path, words)

    return compare_uses


def test_llama_cpps_operators(compare):
    tests = [program("usr/libexec/*/llama.cpp-tests/test-backend-ops"), "-b", "ROCm0", "-o"]
    products = [*tests, "MUL_MAT", "-p", r"type_a=(f32|f16|q4_0|q6_K),type_b=f32,m=16,n=(1|9|16),k=256,"]
    # The stand-in computes nothing, so the tests find wrong results. A launch that fails would abort.
    compare(llama_package(), [[*tests, ",".join([*GGML_OPERATIONS, "RMS_NORM"])], products], status=1)


def test_the_bench_programs(compare):
    paths = {name: program(f"usr/libexec/rocm/*/{name}") for name in BENCHES}
    uses = [[paths[name], *words] for name, runs in BENCHES.items() for words in runs]
    compare({"name": "benches", "files": dict.fromkeys(paths.values(), "bin/")}, uses)


def test_migraphx(compare, rockpack7, tmp_path):
    """It is on HIP 6, and its MIOpen and hipBLASLt are on HIP 7. So it runs both, packaged or not."""
    package = {"name": "migraphx", "files": {"/usr/bin/migraphx-*driver": "bin"}}
    write_config(tmp_path, package, gpus=GPUS)
    assert "2 copies of the HIP runtime" in rockpack7(tmp_path, "build", "--dry-run", status=3).stderr

    package["environment"] = {
        name: {"value": value} for name, value in (s.split("=") for s in STACK_SETTINGS)
    }
    waivers = [{"check": "one runtime", "file": "*", "reason": "Debian builds it so"}]
    uses = [["/usr/bin/migraphx-driver", "run", "--test"]]
    skipped = [
        {"library": "hiprtc*", "reason": "Debian's hiprtc 6 does not work with its comgr, packaged or not"}
    ]
    compare(package, uses, settings=STACK_SETTINGS, verify={"waive_static": waivers, "skip_calls": skipped})
