"""Unmodified ROCm 5.2 and 6.3 over the stand-in GPU, which executes no instructions."""

import re
from pathlib import Path

import pytest

from kit.clients import environment
from kit.programs import dynamic_entries, run
from kit.sandbox import STAND_IN
from kit.store import SOURCE, made_once
from kit.wheels import compile_program

HERE = Path(__file__).parent
GPUS = ["gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx1010", "gfx1030"]


def basics():
    source = (HERE / "basics.hip").read_text()
    return (
        made_once("programs/basics", lambda work: compile_program(work / "basics", source, gpus=GPUS))
        / "basics"
    )


def test_it_needs_libc_alone_and_exports_no_cxx():
    assert [name for name in dynamic_entries(STAND_IN, "NEEDED") if not name.startswith("ld-")] == [
        "libc.so.6"
    ]
    exported = run("nm", "-D", "--defined-only", "-j", STAND_IN).stdout.split()
    assert "ioctl" in exported and not [name for name in exported if name.startswith(("_Z", "__cxa"))]


@pytest.mark.parametrize("gpus", [*GPUS, "gfx1030,gfx90a", "gfx90a:sramecc-:xnack+"])
def test_copies_fills_events_and_graphs_work(rockpack, gpus):
    result = rockpack("run", "--gpu", gpus, "--", basics())
    assert result.stdout.count(" ok\n") == 14 and "lacks" not in result.stderr


ENDS_DURING_CALLBACK = """#include <hip/hip_runtime.h>
    #include <unistd.h>
    #include <atomic>
    #include <cstdio>
    std::atomic<bool> has_begun, may_end, has_ended;
    struct Last { ~Last() { puts(has_ended ? "after" : "during"); } } last;
    __global__ void nothing() {}
    void work(hipStream_t, hipError_t, void*) {
      for (has_begun = true; !may_end;) {}
      for (volatile int i = 0; i < 5000000; ++i) {}
      has_ended = true;
    }
    int main() {
      nothing<<<1, 1>>>();
      if (hipDeviceSynchronize() != hipSuccess) return 1;
      usleep(100000);
      nothing<<<1, 1>>>();
      if (hipStreamAddCallback(nullptr, work, nullptr, 0) != hipSuccess) return 1;
      while (!has_begun) usleep(1000);
      may_end = true;
    }"""


def test_destructors_run_after_the_runtimes_event_thread_has_finished(rockpack, tmp_path):
    """HIP's own destructors free what that thread uses. A callback runs on it, and so shows the order."""
    program = compile_program(tmp_path / "ends", ENDS_DURING_CALLBACK, gpus=["gfx90a"])
    assert rockpack("run", "--gpu", "gfx90a", "--", program).stdout == "after\n"


def test_rocminfo_shows_each_product(rockpack):
    shown = rockpack("run", "--gpu", "mi250x,gfx1030,gfx90a:sramecc-", "--", "rocminfo").stdout
    assert re.findall(r"amdhsa--(\S+)", shown) == [
        "gfx90a:sramecc+:xnack-",
        "gfx1030",
        "gfx90a:sramecc-:xnack-",
    ]
    assert re.findall(r"Chip ID: .*\((\w+)\)", shown)[1:] == ["0x740c", "0x73bf", "0x740c"]
    assert re.findall(r"Compute Unit: +(\d+)", shown)[1:] == ["110", "72", "110"]


def test_a_config_describes_a_product(rockpack, tmp_path):
    device = "{name: gfx90a, device: {pci_id: 0x740f, compute_units: 104}}"
    (tmp_path / "rockpack.yaml").write_text(f"schema: 1\nrules: {{gpus: [{device}]}}\n")
    shown = rockpack("run", "--gpu", "gfx90a", "--", "rocminfo").stdout
    assert "(0x740f)" in shown and re.search(r"Compute Unit: +104", shown)
    assert re.search(r"Shader Engines: +8", shown)


def test_it_has_as_much_memory_as_the_real_gpu(rockpack, tmp_path):
    source = """#include <hip/hip_runtime.h>
        int main() { void* p; return hipMalloc(&p, 40UL << 30) || hipMemset(p, 0, 40UL << 30); }"""
    program = compile_program(tmp_path / "big", source, gpus=["gfx90a"])
    rockpack("run", "--gpu", "gfx90a", "--", program)
    rockpack("run", "--gpu", "gfx1010", "--", program, status=1)


@pytest.mark.parametrize("form", [1, 2, 3])
def test_the_built_in_kernels_of_newer_hips(rockpack, tmp_path, form):
    program = compile_program(
        tmp_path / "new", (HERE / "new_kernels.hip").read_text(), f"-DFORM={form}", gpus=["gfx90a"]
    )
    assert rockpack("run", "--gpu", "gfx90a", "--", program).stdout == ".abababa..01234...89..\n"


def test_an_unknown_built_in_kernel_is_not_run_and_fails_nothing(rockpack, tmp_path):
    compile_program(tmp_path / "new", (HERE / "new_kernels.hip").read_text(), gpus=["gfx90a"])
    (tmp_path / "rockpack.yaml").write_text(
        "schema: 1\npackages: [{name: new, version: '1', files: {new: bin/new}}]\n"
        "verify: {tests: [{run: new more, needs: dispatch}]}\n"
    )
    said = rockpack("build", "--runtime", "system", "--verify", "dispatch", status=4).stderr
    assert "not run: the stand-in GPU lacks HIP's built-in kernel __amd_rocclr_somethingNew" in said


def test_the_packets_of_gfx1250(rockpack, tmp_path):
    program = compile_program(
        tmp_path / "packets", (HERE / "new_packets.cc").read_text(), "-std=c++20", f"-I{SOURCE}"
    )
    assert rockpack("run", "--gpu", "gfx1250", "--", program).stdout.split() == [
        "abcd................",
        ".bcdcd.a.a.b.b.b.azz",
    ]


@pytest.mark.full
@pytest.mark.parametrize("gpus", ["gfx90a", "gfx1030,gfx906"])
def test_the_same_checks_on_hip_6_3(rockpack, tmp_path, gpus):
    tree = environment("hip63")
    flags = ["-x", "hip", "-nogpulib", "-nogpuinc", "-D__HIP_PLATFORM_AMD__", "-w"]
    flags += [
        "-include",
        "__clang_hip_runtime_wrapper.h",
        *(f"--offload-arch={gpu}" for gpu in gpus.split(",")),
    ]
    run("clang++-19", *flags, "-O1", "-c", HERE / "basics.hip", "-o", tmp_path / "basics.o")
    run(
        "clang++-19",
        tmp_path / "basics.o",
        "-o",
        tmp_path / "basics",
        f"-L{tree}/lib",
        f"-Wl,-rpath,{tree}/lib",
        "-lamdhip64",
    )
    assert rockpack("run", "--gpu", gpus, "--", tmp_path / "basics").stdout.count(" ok\n") == 14
