"""On a machine without ROCm, a package of ROCm 7 dispatches the kernels that its build did unpackaged."""

import functools
import re
import shutil

import pytest

from kit.programs import only, run
from kit.projects import write_config
from kit.rocm7 import (
    STACK_CALLS,
    build_root,
    developer_root,
    dispatches,
    inside,
    install_for_user,
    user_root,
)
from kit.sandbox import EMULATOR, preload_for
from kit.verifying import CPU_VERSION, Report, launcher
from kit.wheels import unzip

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]


@pytest.fixture(scope="module")
def unpackaged(work, wheel):
    path = f"PYTHONPATH={unzip(wheel, work / 'unpackaged')}"
    return functools.cache(lambda gpu, name: dispatches(build_root(), work, gpu, name, path, "python3"))


@pytest.fixture(scope="module", params=["gfx90a", "gfx1100"])
def built(request, rockpack7, work, wheel):
    """The GPU, the dist and what the build said."""
    dist = work / "dist"
    said = rockpack7(
        work, "build", wheel, "--gpu", request.param, "--format", "wheel,conda", "--verify", "static"
    )
    yield request.param, dist, said.stderr
    shutil.rmtree(dist)


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_each_call_dispatches_what_it_did_unpackaged(built, unpackaged, tmp_path, format):
    gpu, dist, _ = built
    # A space in the path must not split the compiler's options.
    prefix = install_for_user(format, dist, tmp_path / ("my env" if format == "wheel" else "env"), "stack")
    python = prefix / "bin/python"
    for name in STACK_CALLS:
        assert dispatches(user_root(), tmp_path, gpu, name, python) == unpackaged(gpu, name) != set(), name

    # The build warns that this one needs the C++ library's headers, and it needs nothing else.
    assert dispatches(developer_root(), tmp_path, gpu, "dropout", python) == unpackaged(gpu, "dropout")

    dispatches(user_root(), tmp_path, gpu, "conv", "strace", "-f", "-o", "trace", "-e", "trace=file", python)
    sought = re.findall(r'"([^"]*/miopen/db)', (tmp_path / "trace").read_text())
    assert sought and all(path.startswith(str(prefix)) for path in sought)
    if gpu == "gfx90a":
        assert re.search(r'openat\(.*/miopen/db/gfx90a[^"]*", .* = \d', (tmp_path / "trace").read_text())


def test_dispatch_passes_on_a_machine_without_rocm(built, portable, work):
    gpu, dist, _ = built
    user = [*inside(user_root(), work, portable), portable / "bin/rockpack"]
    run(*user, "verify", only(dist, "*.whl"), "--level", "dispatch", "--gpu", gpu)


def test_the_gpu_level_sees_that_the_real_libraries_computed_nothing(built, portable, work):
    gpu, dist, _ = built
    user = [
        *inside(user_root(), work, portable, preload_for(gpu, EMULATOR).parent),
        portable / "bin/rockpack",
    ]
    words = ["--level", "gpu", "--gpu", gpu, *launcher(gpu, work / "log", CPU_VERSION), "--json"]
    outcomes = Report(run(*user, "verify", only(dist, "*.whl"), *words, status=3)).outcomes("gpu")
    # The twin does the work of the probe's own kernel, however that was compiled.
    failed = "miopen hipblaslt rocblas rocsolver rocfft rocsparse rocrand".split()
    assert [name for name in outcomes if outcomes[name] != "passed"] == [f"call: {name}" for name in failed]


def test_only_the_linked_rocblas_brings_its_kernels(built):
    _, dist, said = built
    names = run("unzip", "-Z1", only(dist, "*.whl")).stdout
    assert set(re.findall(r"rocblas/([^/]+)/library", names)) == {"5"}
    assert "warning" not in said


def test_hipblaslts_intended_hole_is_no_failure(rockpack7, work, wheel):
    rockpack7(work, "build", wheel, "--gpu", "gfx1030", "--dry-run")


def test_a_gpu_that_rocm_lacks_is_one_error(rockpack7, work, wheel):
    said = rockpack7(
        work, "build", wheel, "--gpu", "gfx1103", "--format", "wheel,conda", "--dry-run", status=3
    ).stderr
    assert len(re.findall("^error: stack: .* for gfx1103", said, re.MULTILINE)) == 1
    assert "it is from librocblas5" in said


@pytest.mark.parametrize(
    ("omitted", "complaint"),
    [
        ("*/rocblas/5/*", "librocblas.so.5 lacks its data"),
        (
            "*/rocblas/*/TensileLibrary_lazy_gfx90a.dat",
            "librocblas.so.5 has no index of its kernels for gfx90a",
        ),
        ("*/rocblas/*Type_SS*Ailk_Bljk*gfx90a.co", "librocblas.so.5 lacks"),
        ("*/hipblaslt/*/extop_gfx90a.co", "libhipblaslt.so.1 lacks 1 file"),
    ],
)
def test_missing_kernels_fail_the_build(rockpack7, wheel, tmp_path, omitted, complaint):
    write_config(tmp_path, {"wheel": shutil.copy(wheel, tmp_path), "omit": [omitted]}, gpus=["gfx90a"])
    assert complaint in rockpack7(tmp_path, "build", "--dry-run", status=3).stderr
