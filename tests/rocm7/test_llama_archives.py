"""The llama.cpp example as archives for two GPUs, on a machine without ROCm."""

import shutil

import pytest
import yaml

from kit.programs import only, run
from kit.rocm7 import GGML_OPERATIONS, build_root, kernels_of, on_stand_in, program, user_root
from kit.store import SOURCE

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

GPUS = ["gfx90a", "gfx1100"]
PRODUCTS = r"type_a=(f32|f16|q4_0|q6_K),type_b=f32,m=16,n=(1|9|16),k=256,"
OPERATORS = [[",".join([*GGML_OPERATIONS, "RMS_NORM"])], ["MUL_MAT", "-p", PRODUCTS]]


def test_its_operator_tests_launch_the_kernels_that_they_did_unpackaged(rockpack7, tmp_path):
    tests = program("usr/libexec/*/llama.cpp-tests/test-backend-ops")
    config = yaml.safe_load((SOURCE / "examples/llama-cpp/rockpack.yaml").read_text())
    config["packages"][0]["files"][tests] = "bin/"
    (tmp_path / "rockpack.yaml").write_text(yaml.safe_dump(config))
    flags = ["--format", "archive", "--split-gpus", "--gpu", ",".join(GPUS), "--compression", "fast"]
    rockpack7(tmp_path, "build", *flags, "--no-cache")

    dist = tmp_path / "dist"
    for gpu, other in [GPUS, GPUS[::-1]]:
        user = tmp_path / "user"
        (user / "unpacked").mkdir(parents=True)
        for name in ["llama-cpp-rocm", f"llama-cpp-rocm-device-{gpu}"]:
            run("tar", "-xf", only(dist, f"{name}-1.0-linux-x86_64.tar.zst"), "-C", user / "unpacked")
        tree = (user / "unpacked").rename(user / "moved elsewhere")
        for words in OPERATORS:
            # The stand-in computes nothing, so the tests find wrong results. A launch that fails would abort.
            arguments = ["-b", "ROCm0", "-o", *words]
            before = kernels_of(build_root(), tmp_path, gpu, tests, *arguments, status=1)
            after = kernels_of(user_root(), user, gpu, tree / "bin/test-backend-ops", *arguments, status=1)
            print(gpu, words[0], f": {after.total()} launches of {len(after)} kernels")
            assert after == before
            assert any(not name.startswith("__amd_rocclr") for name in after)
        elsewhere = on_stand_in(user_root(), user, other, user / "log")
        said = run(*elsewhere, tree / "bin/llama-cli", "--list-devices", status=None).stderr
        assert f"llama-cpp-rocm-device-{other}" in said
        shutil.rmtree(user)
