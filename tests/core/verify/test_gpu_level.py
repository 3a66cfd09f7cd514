"""The gpu level, on the real HIP runtimes over the stand-in GPU. Nothing here runs on hardware."""

import re
import shlex
import shutil
from functools import partial
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import client, environment
from kit.device_code import undefined_device_symbol
from kit.programs import ROCKPACK, dynamic_entries, only, run
from kit.sandbox import EMULATOR, LIBRARIES, STAND_IN, preload_for, without_rocm
from kit.splitting import build_split
from kit.store import BUILD
from kit.verifying import (
    CPU_VERSION,
    HOST_HIP,
    build,
    launcher,
    verify,
    with_driver,
    write_config,
)
from kit.wheels import KERNEL, compile_library, unzip, write_wheel

GFX90A, GFX1030 = 90010, 100300
ALL_PASSED = dict.fromkeys(["device", "kernel", "mappings", "device code", "imports"], "passed")


def on_gpu(*words, wheel="kernel_only", **options):
    return verify(case(wheel), *HOST_HIP, "--level", "gpu", *words, **options)


def test_the_probe_needs_libc_alone():
    needed = dynamic_entries(BUILD / "libexec/rockpack/rockpack-probe", "NEEDED")
    assert [name for name in needed if not name.startswith("ld-")] == ["libc.so.6"]
    assert not [name for name in dynamic_entries(ROCKPACK, "NEEDED") if re.search("hip|hsa|comgr|cuda", name)]


def test_a_device_that_computes_nothing_fails(tmp_path):
    report = on_gpu("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log"), status=3)
    assert "the kernel was launched, but value 0 is 3" in report.check("kernel")["summary"]
    assert "dispatch rockpack_probe grid=1024x1x1 workgroup=64x1x1" in (tmp_path / "log").read_text()


@pytest.mark.parametrize("target", ["gfx90a", "gfx1030"])
def test_the_real_kernel_multiplies_and_adds_within_bounds(tmp_path, target):
    report = on_gpu(
        "--gpu", target, *launcher(target, tmp_path / "log", CPU_VERSION, copying_kernel(tmp_path))
    )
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
    report = verify(dist, "--gpu", target, *launcher(target, tmp_path / "log", CPU_VERSION), status=4)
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


def copying_kernel(folder):
    """The variable under which the emulator keeps the probe's kernel."""
    return f"EMULATOR_KEEPS_PROBE={folder}/kernel.co"


def assert_is_the_kernel(machine_code, target):
    words = ["llvm-mc-19", "--disassemble", "--triple=amdgcn-amd-amdhsa", f"--mcpu={target}"]
    text = run(*words, stdin=" ".join(map(hex, machine_code.read_bytes()))).stdout
    listing = " ".join(re.findall(r"^\t(\w+)", text, re.MULTILINE))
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
        wheel, *HOST_HIP, "--gpu", "gfx90a", *launcher("gfx906", tmp_path / "log", CPU_VERSION), status=4
    )
    assert report.outcomes("load")["imports"] == "passed"
    assert re.match("the GPU here is gfx906.*, not gfx90a", report.check("device")["summary"])


def test_any_is_met_by_a_gpu_that_the_code_covers(tmp_path):
    assert on_gpu(*launcher("gfx1030", tmp_path / "log", CPU_VERSION)).run["gpu"] == "any"
    assert (
        "no code for this machine's gfx906" in on_gpu(*launcher("gfx906", tmp_path / "log"), status=4).stderr
    )


def test_a_family_is_tried_on_the_member_that_is_here(tmp_path):
    write_config(tmp_path, rules={"families": [{"name": "ours", "members": ["gfx90a", "gfx1030"]}]})
    run = on_gpu("--gpu", "ours", *launcher("gfx1030", tmp_path / "log", CPU_VERSION), cwd=tmp_path).run
    assert (run["gpu"], run["device"]["target"]) == ("ours", "gfx1030")


def test_a_code_object_that_the_runtime_rejects_fails(tmp_path):
    files = unzip(case("device_file"), tmp_path / "in")
    code = bytearray(only(files, "*/*.hsaco").read_bytes())
    sound = write_wheel(tmp_path / "sound", "pkg", None, {"pkg/kernel.hsaco": bytes(code)})
    words = ("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", CPU_VERSION))
    assert verify(sound, *words).check("device code")["summary"] == "1 loaded"
    damaged = write_wheel(tmp_path, "pkg", None, undefined_device_symbol(tmp_path))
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
    report = verify(dist, *launcher("gfx90a", tmp_path / "log", CPU_VERSION), status=3)
    assert "libuuid.so.1" in report.check("mappings", "gpu")["summary"]
    assert only(dist, "broken/*.whl")


@pytest.mark.full
def test_a_hang_on_the_gpu_is_bounded(tmp_path):
    dist = build_with_gpu_side_effect(tmp_path, "sleep(120)")
    report = verify(dist, "--timeout", 10, *launcher("gfx90a", tmp_path / "log", CPU_VERSION), status=3)
    assert report.outcomes("gpu") == {"device": "passed", "kernel": "timed_out"}
    assert only(dist, "*.whl")


def test_visible_devices_are_kept(tmp_path):
    words = ("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", CPU_VERSION))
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
    report = on_gpu(
        "--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", CPU_VERSION), under=no_comgr, status=3
    )
    assert "the runtime finds no device" in report.check("device")["summary"]
    assert "comgr" in report.stderr
    assert report.run["device"]["target"] == "gfx90a"


@pytest.mark.parametrize(
    ("version", "closed", "env", "reason"),
    [
        (GFX90A, ["kfd"], {}, "not accessible: cannot open /dev/kfd"),
        (GFX90A, ["dri/renderD128"], {}, "not accessible: cannot open /dev/dri/renderD128"),
        (GFX1030, [], {}, "the GPU here is gfx1030, not gfx90a"),
        (120500, [], {"HSA_DISABLE_GFX12_STRICT": "0"}, "the GPU here is gfx1250-strict, not gfx90a"),
        (GFX90A, [], {"ROCR_VISIBLE_DEVICES": "-1"}, "ROCR_VISIBLE_DEVICES hides"),
    ],
)
def test_a_gpu_that_is_closed_hidden_or_another_is_not_run(tmp_path, version, closed, env, reason):
    report = on_gpu("--gpu", "gfx90a", under=with_driver(tmp_path, version, closed=closed), env=env, status=4)
    assert reason in report.check("device")["summary"]


def as_the_machines_driver(folder, gpus, library=EMULATOR, version="6.10.5"):
    """The start of a command line under which every process has the library, as if it were a part of libc."""
    machine = Path(shutil.copytree(preload_for(gpus, library).parent, folder / "machine", symlinks=True))
    (machine / "sys/module/amdgpu/version").write_text(version + "\n")
    (machine / "preload.so").rename(machine / "librt.so.9")
    etc = folder / "etc"
    etc.mkdir()
    (etc / "ld.so.preload").write_text("/run/machine/librt.so.9\n")
    kept = [word for path in Path("/etc").iterdir() for word in ["--ro-bind-try", path, path]]
    mounts = ["--tmpfs", "/run", "--bind", machine, "/run/machine", "--tmpfs", "/etc", *kept]
    return [
        "bwrap",
        "--dev-bind",
        "/",
        "/",
        *mounts,
        "--ro-bind",
        etc / "ld.so.preload",
        "/etc/ld.so.preload",
    ]


EMULATES = ("--gpu", "gfx90a", "--launcher", f"env {CPU_VERSION}")


@pytest.mark.unsanitized
def test_the_path_that_records_hardware(rockpack, tmp_path):
    """The driver is the tests' emulator, so none of this is hardware."""
    machine = as_the_machines_driver(tmp_path, "gfx1030,gfx90a")
    test = {"name": "own", "run": ["python", "-c", "import pkg; exit(pkg.probe())"], "needs": "gpu"}
    write_config(tmp_path, verify={"tests": [test], "pass_env": ["EMULATE_*"]})
    dist = build_split(tmp_path, "--gpu", "gfx90a", "--split-gpus")
    report = verify(dist, "--gpu", "gfx90a", under=machine, env={"EMULATE_PROBE": 1}, cwd=tmp_path)
    (on_device,) = [each for each in report.runs if each["device"]["target"]]
    assert (on_device["device"]["hardware"], on_device["device"]["driver_version"]) == (True, "amdgpu 6.10.5")
    assert "on gfx90a (hardware)" in rockpack("status", dist).stdout


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    "variable",
    ["HSA_OVERRIDE_GFX_VERSION=9.0.10", "HSA_OVERRIDE_GFX_VERSION_1=9.0.10", "LD_PRELOAD=libm.so.6"],
)
def test_what_comes_between_the_runtime_and_the_driver_is_no_hardware(tmp_path, variable):
    words = ("--gpu", "gfx90a", "--launcher", f"env {CPU_VERSION} {variable}")
    assert on_gpu(*words, under=as_the_machines_driver(tmp_path, "gfx90a")).run["device"]["hardware"] is False


@pytest.mark.unsanitized
def test_a_probe_from_before_glibc_2_34_records_hardware(tmp_path):
    probe = BUILD / "libexec/rockpack/rockpack-probe"
    old_probe = shutil.copy(probe, tmp_path)
    for name in ["libdl.so.2", "libpthread.so.0", "librt.so.1"]:
        run(client("patchelf"), "--add-needed", name, old_probe)
    machine = [*as_the_machines_driver(tmp_path, "gfx90a"), "--bind", old_probe, probe]
    assert on_gpu(*EMULATES, under=machine).run["device"]["hardware"]


@pytest.mark.unsanitized
@pytest.mark.parametrize("way", ["as the driver", "around rockpack", "as the launcher"])
def test_the_stand_in_is_never_a_gpu(tmp_path, way):
    over_it = [ROCKPACK, "run", "--gpu", "gfx90a", "--"]
    under = {
        "as the driver": as_the_machines_driver(tmp_path, "gfx90a", STAND_IN),
        "around rockpack": over_it,
    }
    words = ["--launcher", shlex.join(map(str, over_it))] if way == "as the launcher" else []
    report = on_gpu("--gpu", "gfx90a", *words, under=under.get(way, []), status=4)
    assert report.outcomes("gpu") == {"device": "not_run"} and not report.run["device"]["hardware"]


@pytest.mark.unsanitized
def test_a_runners_variables_reach_the_tests(tmp_path):
    usual = [
        "HSA_NO_SCRATCH_RECLAIM",
        "HSA_FORCE_FINE_GRAIN_PCIE",
        "DEBUG_HIP_DYNAMIC_QUEUES",
        "HSA_DISABLE_GFX12_STRICT",
        "HSA_OVERRIDE_GFX_VERSION_7",
    ]
    write_config(tmp_path, verify={"tests": [{"run": "env", "needs": "gpu"}], "pass_env": ["SITE_*", "LD_*"]})
    env = dict.fromkeys([*usual, "OTHER", "LD_LIBRARY_PATH"], "1") | {"SITE_LICENSE": "made-up-key"}
    report = on_gpu(
        *EMULATES,
        "--evidence",
        "evidence",
        under=as_the_machines_driver(tmp_path, "gfx90a"),
        env=env,
        cwd=tmp_path,
    )
    seen = (tmp_path / "evidence" / report.check("test: env")["log"]).read_text().splitlines()
    assert {f"{name}=1" for name in usual} | {"SITE_LICENSE=${SITE_LICENSE}"} <= set(seen)
    assert not {"OTHER=1", "LD_LIBRARY_PATH=1"} & set(seen)


def test_a_launcher_reads_the_files_and_folders_that_it_names(tmp_path):
    project = tmp_path / "project"
    for name in ["models/gfx90a.json", "one.json", "other.json", "project/source"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    reads = f"cat $MODELS/gfx90a.json $ONE && ! cat {tmp_path}/other.json"
    write_config(project, verify={"tests": [{"run": ["sh", "-c", reads], "needs": "gpu", "isolate": True}]})
    named = [f"MODELS={tmp_path}/models", f"ONE={tmp_path}/one.json", f"ALL={tmp_path}"]
    on_gpu("--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", CPU_VERSION, *named), cwd=project)


def test_what_the_hosts_hsa_runtime_opens_is_the_hosts(tmp_path):
    name = "libhsa-amd-aqlprofile64.so.1"
    profiler = compile_library(tmp_path / "rocm" / name, "", f"-Wl,-soname,{name}")
    dist = build_with_gpu_side_effect(tmp_path, f'dlopen("{profiler}", RTLD_NOW)')
    assert (
        verify(dist, *launcher("gfx90a", tmp_path / "log", CPU_VERSION)).outcomes("gpu")["mappings"]
        == "passed"
    )


def test_a_library_that_is_waived_for_the_gpu_is_not_loaded_on_it(tmp_path):
    files = {
        f"pkg/{name}": compile_library(tmp_path / name, KERNEL, gpus=gpus).read_bytes()
        for name, gpus in [("libboth.so", ["gfx90a", "gfx1030"]), ("libinstinct.so", ["gfx90a"])]
    }
    write_config(
        tmp_path, verify={"waive_coverage": [{"library": "libinstinct.so", "gpu": "gfx1030", "reason": "no"}]}
    )
    dist = build(
        tmp_path, write_wheel(tmp_path, "pkg", None, files), "--gpu", "gfx1030", "--runtime", "system"
    )
    assert verify(dist, *launcher("gfx1030", tmp_path / "log", CPU_VERSION)).outcomes("gpu") == ALL_PASSED


def test_the_loader_has_to_serve_the_gpu_that_hip_sees(tmp_path):
    """HIP 5.2 does not know this variable, and the loader obeys it."""
    dist = build_split(tmp_path, "--gpu", "gfx90a", "--split-gpus")
    report = verify(
        dist,
        *launcher("gfx90a", tmp_path / "log", CPU_VERSION),
        env={"HSA_OVERRIDE_GFX_VERSION_1": "9.0.8"},
        status=3,
    )
    assert "HIP sees a gfx90a, and the package's loader has taken no code for it" in report.stderr


@pytest.mark.parametrize("uses_dxcore", [False, True])
def test_under_wsl_a_runtime_that_goes_through_windows_is_hardware(tmp_path, uses_dxcore):
    """Only the probe has the made-up driver, since rockpack finds no /dev/kfd there."""
    machine = Path(shutil.copytree(preload_for("gfx90a", EMULATOR).parent, tmp_path / "rocm", symlinks=True))
    probe = BUILD / "libexec/rockpack/rockpack-probe"
    with_driver = shutil.copy(probe, tmp_path)
    run(
        client("patchelf"),
        "--add-needed",
        (machine / "preload.so").rename(machine / "librt.so.9"),
        with_driver,
    )
    runtime = shutil.copy(LIBRARIES / "libamdhip64.so.5", machine)
    if uses_dxcore:
        run(client("patchelf"), "--add-needed", compile_library(machine / "libdxcore.so", "").name, runtime)
    (tmp_path / "node").touch()
    wsl = [
        "bwrap",
        "--bind",
        "/",
        "/",
        "--dev",
        "/dev",
        "--bind",
        tmp_path / "node",
        "/dev/dxg",
        "--bind",
        with_driver,
        probe,
    ]
    # The launcher fails unless the variable that HSA needs there has come through.
    wrapper = (
        f"""sh -c 'printenv HSA_ENABLE_DXG_DETECTION >&2 && exec "$@"' sh env {CPU_VERSION} FILES={machine}"""
    )
    env = {"LD_LIBRARY_PATH": machine, "HSA_ENABLE_DXG_DETECTION": 1}
    write_config(
        tmp_path, verify={"waive_load": [{"library": "kernel_only", "reason": "Python has no driver"}]}
    )
    report = on_gpu("--gpu", "gfx90a", "--launcher", wrapper, under=wsl, env=env, cwd=tmp_path)
    assert report.run["device"]["hardware"] == uses_dxcore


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
    report = bare_verify(*launcher("gfx90a", tmp_path / "log", CPU_VERSION, copying_kernel(tmp_path)))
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
    emulator = launcher(target, tmp_path / "log", CPU_VERSION, copying_kernel(tmp_path))
    report = verify(dist, "--gpu", target, *emulator, env={"LD_LIBRARY_PATH": folder}, cwd=tmp_path)
    assert report.outcomes("gpu")["kernel"] == "passed"
    assert_is_the_kernel(tmp_path / "kernel.co", target)
