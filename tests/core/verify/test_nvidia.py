"""The gpu level's CUDA path, on a mock driver. tests/hardware runs it on a real one."""

import shutil
import struct

import pytest

from kit.cases import case
from kit.programs import run
from kit.verifying import (
    HOST_HIP,
    build,
    mock_cuda_folder,
    on_mock_cuda,
    shared_object,
    verify,
    with_driver,
    write_config,
)
from kit.wheels import write_wheel


def test_the_nvidia_back_end_on_a_mock_driver(tmp_path):
    report = verify(
        case("cpu_only"),
        "--gpu",
        "sm_90",
        *on_mock_cuda(f"MOCK_PTX={tmp_path}/kernel.ptx", "MOCK_COMPUTES=1"),
    )
    assert report.outcomes("gpu") == dict.fromkeys(
        ["device", "kernel", "mappings", "device code", "imports"], "passed"
    )
    device = report.run["device"]
    assert (device["target"], device["runtime_version"], device["hardware"]) == ("sm_90", "CUDA 12.4", False)
    assert ".entry rockpack_probe" in (tmp_path / "kernel.ptx").read_text()
    if shutil.which("ptxas"):
        run("ptxas", "-arch=sm_90", tmp_path / "kernel.ptx", "-o", tmp_path / "kernel.cubin")
    assert (
        verify(case("cpu_only"), "--gpu", "sm_90", *on_mock_cuda(), status=3).outcomes("gpu")["kernel"]
        == "failed"
    )
    # The test's device is chosen from among those that the user has left visible.
    verify(
        case("cpu_only"),
        "--gpu",
        "sm_90",
        *on_mock_cuda("MOCK_COMPUTES=1"),
        env={"CUDA_VISIBLE_DEVICES": "1,0"},
    )
    assert (
        "sm_75, sm_90, not sm_80"
        in verify(case("cpu_only"), "--gpu", "sm_80", *on_mock_cuda(), status=4).stderr
    )


def test_an_nvidia_gpu_never_counts_for_an_amd_target(tmp_path):
    for words in (["--gpu", "gfx90a"], []):
        words += [*HOST_HIP, "--level", "gpu", *on_mock_cuda("MOCK_COMPUTES=1")]
        report = verify(case("kernel_only"), *words, under=with_driver(tmp_path), status=4)
        assert report.run["device"]["target"] == ""


def fat_binary(target, image=b"\x7fELF .text.kernel"):
    entry = struct.pack("<HHIQ12xI32x", 2, 0x101, 64, len(image), target) + image
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry)) + entry


def empty_fat_binary(target):
    return fat_binary(target, b"\x7fELF .nv.callgraph")


def wheel_with(folder, *sections, record_version=1):
    files = {}
    for number, section in enumerate(sections):
        code = ",".join(map(str, section))
        source = f'[[gnu::used, gnu::section(".nv_fatbin")]] const unsigned char code[] = {{{code}}};'
        source += f'[[gnu::section(".nvFatBinSegment")]] int record[] = {{0x466243B1, {record_version}}};'
        files[f"cu/lib{number}.so"] = shared_object(folder, f"lib{number}.so", source)
    return write_wheel(folder / "in", "cu", None, files)


def on_sm_90(target, **options):
    return verify(target, "--gpu", "sm_90", *on_mock_cuda("MOCK_COMPUTES=1"), **options)


@pytest.mark.parametrize(
    ("section", "error"),
    [
        (fat_binary(90), None),
        (fat_binary(100) + bytes(7) + fat_binary(90), None),
        (empty_fat_binary(75), None),
        (fat_binary(80), "cuModuleLoadData returned 209"),
        (fat_binary(80, b"compressed"), "cuModuleLoadData returned 209"),
        (empty_fat_binary(90) + fat_binary(80), "cuModuleLoadData returned 209"),
        (fat_binary(90)[:-1], "a fat binary is cut short"),
        (fat_binary(90)[:8], "a fat binary is cut short"),
    ],
    ids=["right", "some", "no kernels", "other", "compressed", "only linked for it", "cut", "cut header"],
)
def test_each_library_needs_code_that_the_driver_loads(tmp_path, section, error):
    report = on_sm_90(wheel_with(tmp_path, fat_binary(90), section), status=3 if error else 0)
    expected = f"loading the GPU code of cu/lib1.so failed: {error}" if error else "2 loaded"
    assert expected in report.check("device code")["summary"]


def test_a_library_that_nvcc_has_only_linked_needs_no_code(tmp_path):
    """NVIDIA's own cuFFT is one."""
    wheel = wheel_with(tmp_path, fat_binary(75, b"compressed"), record_version=2)
    assert on_sm_90(wheel).check("device code")["summary"] == "0 loaded"


def test_a_library_for_other_gpus_can_be_waived(tmp_path):
    wheel = wheel_with(tmp_path, fat_binary(90), fat_binary(100))
    for gpu, status in [("sm_80", 3), ("sm_90", 0)]:
        waiver = {"library": "lib1.so", "gpu": gpu, "reason": "only newer GPUs use it"}
        write_config(tmp_path, verify={"waive_coverage": [waiver]})
        on_sm_90(build(tmp_path, wheel, "--gpu", "sm_90"), cwd=tmp_path, status=status)


@pytest.mark.parametrize("is_in_dist", [False, True])
def test_a_driver_that_is_only_on_the_library_path_is_found(tmp_path, is_in_dist):
    """The launcher does not name the driver's folder, which lies outside the system's."""
    test = {"run": "python -c 'import cu.driver'", "needs": "gpu"}
    write_config(tmp_path, verify={"tests": [test]})
    files = {"cu/driver.py": b"import ctypes\nctypes.CDLL('libcuda' + '.so.1').cuInit(0)\n"}
    wheel = write_wheel(tmp_path / "in", "cu", None, files)
    target = build(tmp_path, wheel, "--gpu", "sm_90") if is_in_dist else wheel
    words = [target, "--gpu", "sm_90", "--level", "gpu", "--launcher", "env MOCK_COMPUTES=1"]
    report = verify(*words, cwd=tmp_path, env={"LD_LIBRARY_PATH": mock_cuda_folder()})
    assert set(report.outcomes("gpu").values()) == {"passed"} and len(report.outcomes("gpu")) > 4
