"""The gpu level on a real NVIDIA GPU of sm_90 or later. These need nvcc, and run only when they are named."""

import json
import sys
from pathlib import Path

import pytest

from kit.programs import run
from kit.verifying import verify, write_config
from kit.wheels import write_wheel

KERNEL = """
__global__ void scale(float* x, float a) { x[threadIdx.x] *= a; }
extern "C" int triple(float* host) {
  float* x = nullptr;
  if (int error = cudaMalloc(&x, 256)) return error;
  cudaMemcpy(x, host, 256, cudaMemcpyHostToDevice);
  scale<<<1, 64>>>(x, 3);
  if (int error = cudaGetLastError()) return error;
  return cudaMemcpy(host, x, 256, cudaMemcpyDeviceToHost);
}
"""
PACKAGE = b"""
import ctypes, os
library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libscale.so"))
def selftest():
    values = (ctypes.c_float * 64)(*range(64))
    assert library.triple(values) == 0
    assert list(values) == [3 * i for i in range(64)]
"""
SELFTEST = "import cu; cu.selftest()"
FOR_THIS_GPU = "-arch=native"
FOR_ANOTHER_GPU = "-gencode=arch=compute_80,code=sm_80"
PYTHON = Path(sys.executable)


@pytest.fixture(scope="module")
def gpu():
    capabilities = run("nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader").stdout
    return "sm_" + capabilities.split()[0].replace(".", "")


@pytest.fixture
def build(tmp_path, rockpack, gpu):
    def build(*flags, source=KERNEL, suffix="cu", link=None, test=SELFTEST, metadata=""):
        (tmp_path / f"scale.{suffix}").write_text(source)
        run("nvcc", "-c", "-Xcompiler=-fPIC", f"scale.{suffix}", *flags, cwd=tmp_path)
        run(
            "nvcc",
            "-shared",
            "scale.o",
            "-o",
            "libscale.so",
            *(flags if link is None else link),
            cwd=tmp_path,
        )
        files = {"cu/__init__.py": PACKAGE, "cu/libscale.so": (tmp_path / "libscale.so").read_bytes()}
        wheel = write_wheel(
            tmp_path / "in", "cu", None, files, tag="py3-none-linux_x86_64", metadata=metadata
        )
        tests = [{"name": "selftest", "run": ["python", "-c", test], "needs": "gpu"}] if test else []
        write_config(tmp_path, verify={"tests": tests})
        rockpack("build", wheel, "--gpu", gpu, "--python", PYTHON, "--verify", "static")

    return build


@pytest.fixture
def on_gpu(tmp_path):
    return lambda *words, **options: verify(
        "dist", "--level", "gpu", *words, python=PYTHON, cwd=tmp_path, **options
    )


def test_a_wheel_is_verified_published_and_installed(build, on_gpu, rockpack, gpu, tmp_path):
    build(FOR_THIS_GPU)
    rockpack("status", "dist", status=5)
    report = on_gpu()
    assert report.outcomes("gpu") == dict.fromkeys(
        ["device", "kernel", "mappings", "device code", "imports", "test: selftest"], "passed"
    )
    assert (report.run["device"]["target"], report.run["device"]["hardware"]) == (gpu, True)
    rockpack("keygen", "release")
    rockpack("publish", "dist", "--to", "channel", "--key", "release.key")
    index = (tmp_path / "channel/simple").as_uri()
    run(PYTHON, "-m", "pip", "install", "--target", tmp_path / "site", "--index-url", index, "cu")
    run(PYTHON, "-c", SELFTEST, cwd=tmp_path / "site")


@pytest.mark.parametrize(
    "flags",
    [
        ["-gencode=arch=compute_80,code=compute_80"],
        [FOR_THIS_GPU, "-Xfatbin=-compress-all"],
        [FOR_THIS_GPU, "-rdc=true"],
        [FOR_THIS_GPU, "-cudart=shared"],
    ],
    ids=["only PTX", "compressed", "relocatable", "shared runtime"],
)
def test_other_ways_to_compile_pass(build, on_gpu, flags):
    build(*flags)
    assert on_gpu().check("device code")["summary"] == "1 loaded"


@pytest.mark.parametrize(("suffix", "flag"), [("cc", "-Xfatbin=-compress-all"), ("cu", FOR_ANOTHER_GPU)])
def test_a_library_with_no_kernels_passes(build, on_gpu, suffix, flag):
    build(flag, source="int one() { return 1; }", suffix=suffix, test=None)
    on_gpu()


@pytest.mark.parametrize(
    ("flags", "link"),
    [
        ([FOR_ANOTHER_GPU], None),
        ([FOR_ANOTHER_GPU, "-Xfatbin=-compress-all"], None),
        ([FOR_ANOTHER_GPU, "-rdc=true"], None),
        ([FOR_ANOTHER_GPU], [FOR_THIS_GPU]),
    ],
    ids=["plain", "compressed", "relocatable", "only linked for this GPU"],
)
def test_code_for_another_gpu_fails_with_no_test(build, on_gpu, rockpack, flags, link):
    build(*flags, link=link, test=None)
    assert "CUDA_ERROR_NO_BINARY_FOR_GPU" in on_gpu(status=3).check("device code")["summary"]
    rockpack("status", "dist", status=5)


@pytest.mark.parametrize("fault", [("*= a", "+= a"), ("(x, 3)", "(nullptr, 3)")])
def test_a_faulty_kernel_fails_its_test(build, on_gpu, rockpack, fault):
    build(FOR_THIS_GPU, source=KERNEL.replace(*fault))
    assert on_gpu(status=3).check("test: selftest")["outcome"] == "failed"
    rockpack("status", "dist", status=5)


def test_a_test_can_use_torch(build, on_gpu):
    pytest.importorskip("torch")
    test = "import torch; x = torch.ones(8, 8, device='cuda'); assert (x @ x).sum() == 512; " + SELFTEST
    build(FOR_THIS_GPU, test=test, metadata="Requires-Dist: torch\n")
    assert on_gpu().check("test: selftest")["outcome"] == "passed"


def test_a_hidden_gpu_is_not_run(build, on_gpu):
    build(FOR_THIS_GPU)
    assert on_gpu(env={"CUDA_VISIBLE_DEVICES": ""}, status=4).check("device")["outcome"] == "not_run"


def test_a_run_with_a_preloaded_library_does_not_open_the_gate(build, on_gpu, rockpack):
    build(FOR_THIS_GPU)
    assert on_gpu("--launcher", "env LD_PRELOAD=libgcc_s.so.1").run["device"]["hardware"] is False
    (row,) = json.loads(rockpack("status", "dist", "--json", status=5).stdout)["rows"]
    assert "emulat" in row["reason"]
