"""The gpu level, on the real HIP runtimes over the stand-in GPU. Nothing here runs on hardware."""

import re
import shutil
from functools import partial
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import client, environment
from kit.programs import ROCKPACK, dynamic_entries, only, run
from kit.sandbox import LIBRARIES, NULLGPU, without_rocm
from kit.store import BUILD
from kit.verifying import HOST_HIP, TWIN, build, launcher, on_mock_cuda, verify, with_driver, write_config
from kit.wheels import compile_library, unzip, write_wheel

GFX90A, GFX1030 = 90010, 100300
ALL_PASSED = {"device": "passed", "kernel": "passed", "mappings": "passed", "device code": "passed"}


def on_gpu(*words, wheel="kernel_only", **options):
    return verify(case(wheel), *HOST_HIP, "--level", "gpu", *words, **options)


def test_the_probe_needs_libc_alone():
    needed = dynamic_entries(BUILD / "libexec/rockpack/rockpack-probe", "NEEDED")
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
    assert not [name for name in dynamic_entries(ROCKPACK, "NEEDED") if re.search("hip|hsa|comgr|cuda", name)]


def test_a_device_that_computes_nothing_fails(tmp_path):
    report = on_gpu("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log"), status=3)
    assert "the kernel was launched, but value 0 is 3" in report.check("kernel")["summary"]
    assert (
        "dispatch rockpack_probe grid=1024x1x1 workgroup=64x1x1 not-executed"
        in (tmp_path / "log").read_text()
    )


@pytest.mark.parametrize("target", ["gfx90a", "gfx1030"])
def test_the_real_kernel_multiplies_and_adds_within_bounds(tmp_path, target):
    copy = f"NULLGPU_PROBE_COPY={tmp_path}/kernel.co"
    report = on_gpu("--gpu", target, *launcher(target, tmp_path / "log", TWIN, copy))
    assert report.outcomes("gpu") == ALL_PASSED
    assert report.check("device code")["summary"] == "1 loaded"
    device = report.run["device"]
    assert device["target"].startswith(target) and device["runtime_version"].startswith("HIP 5.2")
    assert device["hardware"] is False
    assert_is_the_kernel(tmp_path / "kernel.co", target)


@pytest.mark.parametrize("target", ["gfx90a", "gfx942"])
def test_the_hosts_runtime_does_not_stand_for_one_that_the_loader_lacks(tmp_path, target):
    """The host's HIP knows the first target, and finds no device for the second."""
    needed = "libamdhip64.so.99"
    absent = compile_library(tmp_path / needed, "int seven() { return 7; }", f"-Wl,-soname,{needed}")
    library = compile_library(tmp_path / "libuser.so", "int seven(); int f() { return seven(); }", absent)
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/libuser.so": library.read_bytes()})
    absent.unlink()
    dist = build(tmp_path, wheel, "--exclude", needed)
    report = verify(dist, "--gpu", target, *launcher(target, tmp_path / "log", TWIN), status=4)
    assert report.outcomes("gpu") == {"device": "not_run"}
    assert report.check("device")["summary"] == f"{needed} is left to the user, and this machine lacks it"


def test_a_runtime_of_the_users_that_does_not_load_is_no_fault_of_the_package(tmp_path):
    (tmp_path / "rocm").mkdir()
    hsa = compile_library(tmp_path / "libhsa.so.99", "int seven() { return 7; }", "-Wl,-soname,libhsa.so.99")
    calls = "int seven(); int eight() { return seven() + 1; }"
    hip = compile_library(tmp_path / "rocm/libamdhip64.so.99", calls, "-Wl,-soname,libamdhip64.so.99", hsa)
    library = compile_library(tmp_path / "libuser.so", "int eight(); int f() { return eight(); }", hip)
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/libuser.so": library.read_bytes()})
    hsa.unlink()
    dist = build(tmp_path, wheel, "--exclude", "lib*.so.99")
    machine = {"under": with_driver(tmp_path, GFX90A), "env": {"LD_LIBRARY_PATH": hip.parent}}
    report = verify(dist, "--gpu", "gfx90a", **machine, status=4)
    assert report.outcomes("gpu") == {"device": "not_run"}
    assert "libhsa.so.99 is left to the user" in report.check("device")["summary"]
    assert (dist / report.run["file"]).exists()


def assert_is_the_kernel(code_object, target):
    assert target in run("llvm-readelf-19", "--file-header", code_object).stdout
    listing = " ".join(
        re.findall(r"^\t(\w+)", run("llvm-objdump-19", "-d", code_object).stdout, re.MULTILINE)
    )
    steps = [
        "v_lshl_(or|add)_",
        "v_cmpx?_gt_u32",
        "global_load_",
        "v_mad_(co_)?u64_u32",
        "global_store_",
        "s_endpgm",
    ]
    assert re.search(".*".join(steps), listing), listing


def test_no_gpu_is_not_run_and_fails_only_when_asked_for(tmp_path):
    bare = ["bwrap", "--bind", "/", "/", "--dev", "/dev", "--tmpfs", "/sys"]
    assert on_gpu(under=bare, status=4).outcomes("gpu") == {"device": "not_run"}
    assert "no AMD GPU" in verify(case("kernel_only"), *HOST_HIP, under=bare).stderr


def test_another_gpu_is_not_run_though_hip_would_abort_on_it(tmp_path):
    """This package starts HIP as it is imported, and HIP 5.2 aborts on a device that it has no code for."""
    files = {"kernel_only/__init__.py": b"from ._core import probe\nprobe()\n"}
    module = only(unzip(case("kernel_only"), tmp_path / "in"), "*/_core*").read_bytes()
    wheel = write_wheel(tmp_path, "kernel_only", module, files)
    report = verify(
        wheel, *HOST_HIP, "--gpu", "gfx90a", *launcher("gfx906", tmp_path / "log", TWIN), status=4
    )
    assert report.outcomes("load")["imports"] == "passed"
    assert re.match("the GPU here is gfx906.*, not gfx90a", report.check("device")["summary"])


def test_any_is_met_by_a_gpu_that_the_code_covers(tmp_path):
    assert on_gpu(*launcher("gfx1030", tmp_path / "log", TWIN)).run["gpu"] == "any"
    assert (
        "no code for this machine's gfx906" in on_gpu(*launcher("gfx906", tmp_path / "log"), status=4).stderr
    )


def test_a_family_is_tried_on_the_member_that_is_here(tmp_path):
    write_config(tmp_path, rules={"families": [{"name": "ours", "members": ["gfx90a", "gfx1030"]}]})
    run = on_gpu("--gpu", "ours", *launcher("gfx1030", tmp_path / "log", TWIN), cwd=tmp_path).run
    assert (run["gpu"], run["device"]["target"]) == ("ours", "gfx1030")


def test_a_code_object_that_the_runtime_rejects_fails(tmp_path):
    files = unzip(case("device_file"), tmp_path / "in")
    code = bytearray(only(files, "*/*.hsaco").read_bytes())
    sound = write_wheel(tmp_path / "sound", "pkg", None, {"pkg/kernel.hsaco": bytes(code)})
    words = ("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", TWIN))
    assert verify(sound, *words).check("device code")["summary"] == "1 loaded"
    # The first loadable segment now claims more bytes in the file than in memory.
    header = next(at for at in range(64, 1000, 56) if code[at] == 1)
    code[header + 40 : header + 48] = (1).to_bytes(8, "little")
    damaged = write_wheel(tmp_path, "pkg", None, {"pkg/kernel.hsaco": bytes(code)})
    assert "pkg/kernel.hsaco" in verify(damaged, *words, status=3).check("code loads")["summary"]


def build_with_gpu_side_effect(folder, statement):
    """A dist with a library that runs `statement` only in a process whose HIP has found a device."""
    source = f"""
        #include <dlfcn.h>
        #include <unistd.h>
        extern "C" int hipInit(unsigned);
        int start() {{ return hipInit(0); }}
        __attribute__((constructor)) static void act() {{
          if (dlopen("libamd_comgr.so.2", RTLD_NOW | RTLD_NOLOAD)) {statement};
        }}"""
    library = compile_library(folder / "libact.so", source, "-lamdhip64").read_bytes()
    return build(folder, write_wheel(folder, "pkg", None, {"pkg/libact.so": library}), "--runtime", "system")


def test_a_host_library_that_only_a_gpu_brings_out_breaks_the_package(tmp_path):
    dist = build_with_gpu_side_effect(tmp_path, 'dlopen("libuuid.so.1", RTLD_NOW)')
    report = verify(dist, *launcher("gfx90a", tmp_path / "log", TWIN), status=3)
    assert "libuuid.so.1" in report.check("mappings", "gpu")["summary"]
    assert only(dist, "broken/*.whl")


@pytest.mark.full
def test_a_hang_on_the_gpu_is_bounded(tmp_path):
    dist = build_with_gpu_side_effect(tmp_path, "sleep(120)")
    report = verify(dist, "--timeout", 10, *launcher("gfx90a", tmp_path / "log", TWIN), status=3)
    assert report.outcomes("gpu") == {"device": "passed", "kernel": "timed_out"}
    assert only(dist, "*.whl")


def test_visible_devices_are_kept(tmp_path):
    words = ("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", TWIN))
    assert on_gpu(*words, env={"HIP_VISIBLE_DEVICES": "-1"}, status=4).outcomes("gpu") == {
        "device": "not_run"
    }


def test_an_open_gpu_that_the_runtime_does_not_find_fails(tmp_path):
    no_comgr = [
        *with_driver(tmp_path, GFX90A),
        "--ro-bind",
        "/dev/null",
        (LIBRARIES / "libamd_comgr.so.2").resolve(),
    ]
    report = on_gpu("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", TWIN), under=no_comgr, status=3)
    assert "the runtime finds no device" in report.check("device")["summary"]
    assert "comgr" in report.stderr
    assert report.run["device"]["target"] == "gfx90a"


@pytest.mark.parametrize(
    ("version", "closed", "env", "reason"),
    [
        (GFX90A, ["kfd"], {}, "not accessible: cannot open /dev/kfd"),
        (GFX90A, ["dri/renderD128"], {}, "not accessible: cannot open /dev/dri/renderD128"),
        (GFX1030, [], {}, "the GPU here is gfx1030, not gfx90a"),
        (GFX90A, [], {"ROCR_VISIBLE_DEVICES": "-1"}, "ROCR_VISIBLE_DEVICES hides"),
    ],
)
def test_a_gpu_that_is_closed_hidden_or_another_is_not_run(tmp_path, version, closed, env, reason):
    report = on_gpu("--gpu", "gfx90a", under=with_driver(tmp_path, version, closed=closed), env=env, status=4)
    assert reason in report.check("device")["summary"]


def test_the_rule_for_hardware(tmp_path):
    """A HIP that links the stand-in has nothing preloaded, so only the made-up driver decides."""
    runtime = tmp_path / "rocm/lib/libamdhip64.so.5"
    runtime.parent.mkdir(parents=True)
    shutil.copy(LIBRARIES / runtime.name, runtime)
    run(client("patchelf"), "--add-needed", NULLGPU.name, runtime)
    shutil.copy(NULLGPU, runtime.parent)

    def device(version, *variables, env=None, closed=(), mounts=()):
        wrapper = " ".join(["env NULLGPU_TARGET=gfx90a", TWIN, *variables])
        env = {"LD_LIBRARY_PATH": runtime.parent, **(env or {})}
        under = [*with_driver(tmp_path, version, closed=closed), *mounts]
        return on_gpu("--gpu", "gfx90a", "--launcher", wrapper, under=under, env=env).run["device"]

    seen = device(GFX90A)
    assert (seen["hardware"], seen["driver_version"]) == (True, "amdgpu 6.10.5")
    assert not device(GFX1030)["hardware"]
    assert not device(GFX90A, closed=["dri/renderD128"])["hardware"]
    assert not device(GFX90A, f"LD_PRELOAD={NULLGPU}")["hardware"]
    assert not device(GFX90A, env={"HSA_OVERRIDE_GFX_VERSION": "9.0.10"})["hardware"]

    # A probe that was built before glibc 2.34 needs these too.
    probe = BUILD / "libexec/rockpack/rockpack-probe"
    old_probe = shutil.copy(probe, tmp_path)
    for name in ["libdl.so.2", "libpthread.so.0", "librt.so.1"]:
        run(client("patchelf"), "--add-needed", name, old_probe)
    assert device(GFX90A, mounts=["--bind", old_probe, probe])["hardware"]


@pytest.mark.parametrize("uses_dxcore", [False, True])
def test_under_wsl_a_runtime_that_goes_through_windows_is_hardware(tmp_path, uses_dxcore):
    folder = tmp_path / "rocm/lib"
    needed = [compile_library(folder / "libdxcore.so", "")] * uses_dxcore + [
        Path(shutil.copy(NULLGPU, folder))
    ]
    runtime = shutil.copy(LIBRARIES / "libamdhip64.so.5", folder)
    for each in needed:
        run(client("patchelf"), "--add-needed", each.name, runtime)
    (tmp_path / "node").touch()
    wsl = ["bwrap", "--bind", "/", "/", "--dev", "/dev", "--bind", tmp_path / "node", "/dev/dxg"]
    # The launcher fails unless the variable that HSA needs there has come through.
    wrapper = (
        f"""sh -c 'printenv HSA_ENABLE_DXG_DETECTION >&2 && exec "$@"' sh env NULLGPU_TARGET=gfx90a {TWIN}"""
    )
    env = {"LD_LIBRARY_PATH": folder, "HSA_ENABLE_DXG_DETECTION": 1}
    assert (
        on_gpu("--gpu", "gfx90a", "--launcher", wrapper, under=wsl, env=env).run["device"]["hardware"]
        == uses_dxcore
    )


def test_the_nvidia_back_end_on_a_mock_driver(tmp_path):
    report = verify(
        case("cpu_only"),
        "--gpu",
        "sm_90",
        *on_mock_cuda(f"MOCK_PTX={tmp_path}/kernel.ptx", "MOCK_COMPUTES=1"),
    )
    assert report.outcomes("gpu") == {"device": "passed", "kernel": "passed", "mappings": "passed"}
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
        report = on_gpu(*words, *on_mock_cuda("MOCK_COMPUTES=1"), under=with_driver(tmp_path), status=4)
        assert report.run["device"]["target"] == ""


@pytest.mark.full
@pytest.mark.parametrize(("wheel", "version"), [("plain", "HIP 5.2"), ("kernel_hip63", "HIP 6.3")])
def test_a_bundled_runtime_on_a_machine_with_no_rocm_and_no_compiler(tmp_path, wheel, version):
    # That HIP needs a newer libstdc++ than Debian 12 has.
    include = (
        ["--rocm", environment("hip63"), "--include", "libstdc++.so.6"] if wheel == "kernel_hip63" else []
    )
    bare = without_rocm(environment("hip63"), *Path("/usr/lib").glob("llvm-*"), Path("/usr/lib/gcc"))
    write_config(
        tmp_path, verify={"skip_calls": [{"library": "rocrand", "reason": "its kernels have no twin"}]}
    )
    dist = build(tmp_path, case(wheel), "--gpu", "gfx90a", *include)
    bare_verify = partial(verify, dist, "--level", "gpu", under=bare, cwd=tmp_path)
    bare_verify(*launcher("gfx90a", tmp_path / "log"), status=3)
    copy = f"NULLGPU_PROBE_COPY={tmp_path}/kernel.co"
    report = bare_verify(*launcher("gfx90a", tmp_path / "log", TWIN, copy))
    assert report.outcomes("gpu") == ALL_PASSED
    assert report.run["device"]["runtime_version"].startswith(version)
    assert_is_the_kernel(tmp_path / "kernel.co", "gfx90a")


@pytest.mark.full
@pytest.mark.parametrize("target", ["gfx942", "gfx1100", "gfx1201"])
def test_the_kernel_is_built_for_any_target_that_the_runtime_knows(tmp_path, target):
    """Debian's compiler knows none of these."""
    folder = environment("hip63") / "lib"
    source = 'extern "C" int hipInit(unsigned); int start() { return hipInit(0); }'
    library = compile_library(tmp_path / "libuser.so", source, f"-L{folder}", "-lamdhip64").read_bytes()
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/libuser.so": library})
    write_config(tmp_path, rocm=str(folder.parent))
    dist = build(tmp_path, wheel, "--runtime", "system")
    copy = f"NULLGPU_PROBE_COPY={tmp_path}/kernel.co"
    emulator = launcher(target, tmp_path / "log", TWIN, copy)
    report = verify(dist, "--gpu", target, *emulator, env={"LD_LIBRARY_PATH": folder}, cwd=tmp_path)
    assert report.outcomes("gpu")["kernel"] == "passed"
    assert_is_the_kernel(tmp_path / "kernel.co", target)
