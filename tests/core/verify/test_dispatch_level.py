"""The dispatch level on this machine's ROCm, tests that run there or in isolation, and what the gate asks."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import environment
from kit.device_code import undefined_device_symbol
from kit.programs import PYTHON, only, run
from kit.releases import bundle_of, release_of
from kit.sandbox import LIBRARIES, hiding, unprivileged
from kit.store import BUILD
from kit.verifying import (
    CPU_VERSION,
    HOST_HIP,
    Report,
    build,
    launcher,
    plain_wheel,
    stored_evidence,
    verify,
    write_config,
)
from kit.wheels import KERNEL, compile_module, compile_program, library, write_wheel

SYSTEM = ("--runtime", "system")
PAIR = {"families": [{"name": "pair", "members": ["gfx90a", "gfx1030"]}]}
CHANNELS = {
    "tried": {"url": "tried", "require": "dispatch"},
    "emulated": {"url": "emulated", "accept_emulated": True},
    "unchecked": {"url": "unchecked", "require": "static"},
}


def dispatched(run):
    checks = [check for check in run["checks"] if check["level"] == "dispatch"]
    return {(check["target"], check["name"]): check["outcome"] for check in checks}


def passes(targets, *names, start="imports"):
    return {(target, name): "passed" for target in targets for name in ["start", "code loads", start, *names]}


def test_build_calls_the_libraries_for_each_member_of_a_family(rockpack, tmp_path):
    write_config(tmp_path, rules=PAIR)
    said = rockpack("build", case("plain"), *SYSTEM, "--gpu", "pair", "--python", PYTHON).stderr
    (run,) = stored_evidence(tmp_path / "dist")
    assert dispatched(run) == passes(["gfx90a", "gfx1030"], "call: rocrand")
    assert (run["schema"], run["isolation"]) == (3, "landlock")
    assert "dispatch passed for gfx90a, gfx1030, on a stand-in GPU that executes no instructions" in said


def test_with_no_gpu_named_one_is_tried_that_the_code_covers():
    report = verify(case("missing_target"), *HOST_HIP, "--level", "dispatch")
    assert dispatched(report.run) == passes(["gfx1030"])
    assert report.check("code loads")["summary"] == "1 loaded"


def test_a_package_without_hip_has_nothing_to_dispatch():
    assert dispatched(verify(case("cpu_only"), "--level", "dispatch").run) == {}


def test_variables_that_choose_a_real_gpu_do_not_reach_the_stand_in():
    env = {"HIP_VISIBLE_DEVICES": "3", "HSA_OVERRIDE_GFX_VERSION": "9.0.0"}
    report = verify(case("kernel_only"), *HOST_HIP, "--gpu", "gfx90a", "--level", "dispatch", env=env)
    assert dispatched(report.run) == passes(["gfx90a"])


def test_a_target_that_the_runtime_does_not_know_is_not_run(tmp_path):
    write_config(
        tmp_path, verify={"waive_coverage": [{"library": "*", "gpu": "gfx1201", "reason": "too new"}]}
    )
    words = ["--gpu", "gfx1201", "--level", "dispatch"]
    check = verify(case("kernel_only"), *HOST_HIP, *words, cwd=tmp_path, status=4).check("start")
    assert check["outcome"] == "not_run" and "does not know gfx1201" in check["summary"]


def test_a_machine_that_hides_sys_fails_no_package(tmp_path):
    dist = build(tmp_path, case("kernel_only"), "--gpu", "gfx90a")
    report = verify(dist, "--level", "dispatch", under=hiding(Path("/sys")), status=4)
    assert "/sys" in report.check("start")["summary"]


def test_only_the_code_for_the_stand_ins_features_is_loaded(tmp_path):
    module = compile_module(tmp_path, KERNEL, "launch()", gpus=["gfx90a:xnack+", "gfx90a:xnack-"])
    report = verify(write_wheel(tmp_path, "pkg", module), *HOST_HIP, "--gpu", "gfx90a", "--level", "dispatch")
    assert report.check("code loads")["summary"] == "1 loaded"


def test_the_libraries_of_a_program_are_called(rockpack, tmp_path):
    source = 'extern "C" int rocrand_get_version(int*); int main() { int v; return rocrand_get_version(&v); }'
    compile_program(tmp_path / "tool", source, "-Wl,--no-as-needed", "-lrocrand", "-lamdhip64")
    write_config(tmp_path, version="1.0", packages=[{"name": "tool", "files": {"tool": "bin/tool"}}])
    rockpack("build", *SYSTEM, "--gpu", "gfx90a", "--python", PYTHON)
    assert dispatched(stored_evidence(tmp_path / "dist")[0]) == passes(
        ["gfx90a"], "call: rocrand", start="programs"
    )


def test_a_target_is_tried_with_the_features_that_it_was_built_for(tmp_path):
    dist = build(tmp_path, case("kernel_only"), *SYSTEM, "--gpu", "gfx90a:xnack-", "--verify", "static")
    assert dispatched(verify(dist, "--level", "dispatch", "--gpu", "gfx90a").run) == passes(["gfx90a:xnack-"])


def test_code_that_the_runtime_rejects_blocks_every_channel(rockpack, tmp_path):
    write_config(tmp_path, channels=CHANNELS)
    wheel = write_wheel(tmp_path, "pkg", None, undefined_device_symbol(tmp_path))
    dist = build(tmp_path, wheel, "--gpu", "gfx90a", "--verify", "dispatch", status=3)
    assert only(dist, "broken/*.whl")
    said = rockpack("status", dist, "--to", "unchecked", "--waive", "gfx90a=x", status=5).stdout
    assert "pkg/kernel.hsaco" in said


def test_a_channel_can_require_it_and_it_never_stands_for_a_gpu_run(rockpack, tmp_path):
    def verdict(channel, status):
        (row,) = json.loads(rockpack("status", dist, "--to", channel, "--json", status=status).stdout)["rows"]
        return row["verdict"], row["reason"]

    write_config(tmp_path, rules=PAIR, channels=CHANNELS)
    dist = build(tmp_path, case("kernel_only"), *SYSTEM, "--gpu", "pair", "--verify", "load")
    assert "the dispatch level was not run for gfx90a" in verdict("tried", 5)[1]
    verify(dist, "--level", "dispatch", "--gpu", "gfx90a", cwd=tmp_path)
    assert "the dispatch level was not run for gfx1030" in verdict("tried", 5)[1]
    verify(dist, "--level", "dispatch", cwd=tmp_path)
    assert "with no instruction executed" in verdict("tried", 0)[1]
    assert verdict("emulated", 5)[0] == "not_run"

    verify(dist, "--level", "gpu", *launcher("gfx90a", tmp_path / "log", CPU_VERSION), cwd=tmp_path)
    assert verdict("emulated", 0) == ("passed", "on gfx90a (emulated); only dispatched for gfx1030")
    rockpack("keygen", "release")
    rockpack("publish", dist, "--to", "emulated", "--key", "release.key")
    bundle = bundle_of(only(tmp_path, "emulated/simple/*/*.whl")).read_bytes()
    (signed,) = release_of(bundle)["gate"]["verdicts"]
    assert signed["members"] == {"gfx90a": "emulated", "gfx1030": "dispatch"}


@pytest.mark.parametrize("isolate", [False, True])
def test_a_users_test_runs_over_the_stand_in_for_each_target(tmp_path, isolate):
    script = "import kernel_only, os; print(os.environ['ROCKPACK_GPU']); exit(kernel_only.probe())"
    test = {"name": "own", "run": ["python", "-c", script], "needs": "dispatch", "isolate": isolate}
    write_config(tmp_path, verify={"tests": [test]})
    words = ["--gpu", "gfx90a,gfx1030", "--level", "dispatch", "--evidence", "evidence"]
    run = verify(case("kernel_only"), *HOST_HIP, *words, cwd=tmp_path).run
    assert dispatched(run) == passes(["gfx90a", "gfx1030"], "test: own")
    for check in run["checks"]:
        if check["name"] == "test: own":
            assert (tmp_path / "evidence" / check["log"]).read_text() == check["target"] + "\n"


@pytest.mark.parametrize(
    ("file", "is_hidden"),
    [
        (LIBRARIES / "libamdhip64.so", True),
        ("/usr/include/hip/hip_runtime.h", True),
        ("build/made.txt", True),
        ("build_helpers.py", False),
        ("rocm_tests/input.txt", False),
        ("/usr/include/stdio.h", False),
    ],
)
def test_an_isolated_test_lacks_the_hosts_rocm_and_the_build(tmp_path, file, is_hidden):
    for name in ["build/made.txt", "build_helpers.py", "rocm_tests/input.txt"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    command = ["sh", "-c", f"cat {file} >/dev/null"]
    tests = [{"name": "open", "run": command, "isolate": False}, {"name": "closed", "run": command}]
    write_config(tmp_path, verify={"tests": tests})
    env = {"PATH": f"{tmp_path}/build/bin:/usr/bin:/bin"}
    report = verify(plain_wheel(tmp_path), cwd=tmp_path, env=env, status=3 if is_hidden else 0)
    assert report.check("test: open")["outcome"] == "passed"
    assert ("it could not read this machine's ROCm" in report.stderr) == is_hidden


def test_an_isolated_test_has_a_home_of_its_own(tmp_path):
    command = ["sh", "-c", 'test -z "$(ls -A ~)" && echo kept > ~/cache && cat ~/cache']
    write_config(tmp_path, verify={"tests": [{"name": "home", "run": command, "isolate": True}]})
    assert verify(plain_wheel(tmp_path), cwd=tmp_path).check("test: home")["outcome"] == "passed"


@pytest.mark.full
@pytest.mark.parametrize(
    ("wheel", "version", "calls"),
    [("large", "HIP 5.2", ["call: rocrand", "call: rocsparse"]), ("kernel_hip63", "HIP 6.3", [])],
)
def test_a_bundled_runtime_passes_for_an_ordinary_user(tmp_path, wheel, version, calls):
    # That HIP needs a newer libstdc++ than Debian 12 has.
    include = ["--rocm", environment("hip63"), "--include", "libstdc++.so.6"] if not calls else []
    dist = build(tmp_path, case(wheel), "--gpu", "gfx90a,gfx1030", *include)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        run("cmake", "--install", BUILD, "--prefix", folder)
        package = shutil.copy(only(dist, "*.whl"), folder)
        words = [
            "verify",
            package,
            "--level",
            "dispatch",
            "--gpu",
            "gfx90a,gfx1030",
            "--python",
            PYTHON,
            "--json",
        ]
        report = Report(run(*unprivileged(), folder / "bin/rockpack", *words, cwd=folder))
    assert dispatched(report.run) == passes(["gfx90a", "gfx1030"], *calls)
    assert report.run["isolation"] == "landlock"
    assert all(c["summary"].startswith(version) for c in report.run["checks"] if c["name"] == "start")


@pytest.mark.parametrize(("mount", "status"), [([], 3), (["--remount-ro", "/dev/shm"], 4)])
def test_a_call_that_keeps_locks_is_not_blamed_for_a_closed_dev_shm(tmp_path, mount, status):
    source = '#include <cstdlib>\nextern "C" int rsmi_init() { abort(); }'
    monitor = library(tmp_path, "librocm_smi64.so.1", source)[0].read_bytes()
    module = compile_module(tmp_path, KERNEL, "launch()", gpus=["gfx90a"])
    wheel = write_wheel(tmp_path, "pkg", module, {"pkg/librocm_smi64.so.1": monitor})
    under = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/dev/shm", *mount]
    report = verify(wheel, *HOST_HIP, "--gpu", "gfx90a", "--level", "dispatch", under=under, status=status)
    assert ("/dev/shm" in report.check("call: rocm-smi")["summary"]) == (status == 4)


def test_code_for_an_unusual_mode_is_not_run_until_that_mode_is_named(tmp_path):
    wheel = write_wheel(
        tmp_path, "pkg", compile_module(tmp_path, KERNEL, "launch()", gpus=["gfx90a:sramecc-"])
    )
    words = [wheel, *HOST_HIP, "--level", "dispatch", "--gpu"]
    assert "sramecc" in verify(*words, "gfx90a", status=4).stderr
    assert set(dispatched(verify(*words, "gfx90a:sramecc-").run).values()) == {"passed"}
