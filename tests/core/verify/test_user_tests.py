"""The config's own tests and their performance checks."""

import os
import shutil
import signal
import subprocess
from xml.etree import ElementTree

import pytest

from kit.cases import case
from kit.programs import PYTHON, ROCKPACK, only, run, wait_until
from kit.store import SOURCE
from kit.verifying import (
    CPU_VERSION,
    HOST_HIP,
    build,
    launcher,
    plain_wheel,
    processes_with,
    stored_evidence,
    verify,
    write_config,
)
from kit.wheels import write_wheel

# It ignores SIGTERM, and its grandchild leaves the session and keeps the pipes.
STUBBORN = "trap '' TERM; (setsid sleep 120 &); echo waiting > started; echo waiting; sleep 120"


def run_tests(folder, *tests, words=(), **options):
    write_config(folder, verify={"tests": list(tests)})
    return verify(plain_wheel(folder), "--evidence", "evidence", *words, cwd=folder, **options)


def log_of(folder, check):
    return (folder / "evidence" / check["log"]).read_text()


def shell(name, script, **keys):
    return {"name": name, "run": ["sh", "-c", script], **keys}


def test_a_test_sees_the_installed_package_and_not_its_sources(tmp_path):
    (tmp_path / "pure").mkdir()
    (tmp_path / "pure/__init__.py").write_text("raise SystemExit('the sources')")
    check = run_tests(tmp_path, {"name": "self", "run": "python -m pure.selftest"}).check("test: self")
    assert (check["outcome"], check["level"], log_of(tmp_path, check)) == ("passed", "load", "installed\n")


def test_a_tool_of_the_base_python_sees_the_package(tmp_path):
    run(PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "env")
    (tmp_path / "test_it.py").write_text("def test_it(): import pure.selftest")
    test = {"name": "own", "run": "pytest test_it.py"}
    assert (
        run_tests(tmp_path, test, python=tmp_path / "env/bin/python").check("test: own")["outcome"]
        == "passed"
    )


def test_no_secret_reaches_a_test_or_a_probe(tmp_path):
    secrets = {
        "AWS_SECRET_ACCESS_KEY": "hush",
        "ROCKPACK_KEY": "hush",
        "MY_TOKEN": "hush",
        "PYTHONPATH": "/hush",
    }
    env = {**secrets, "ROCR_VISIBLE_DEVICES": "3"}
    test = {"name": "env", "run": "env", "env": {"MINE": "given"}}
    seen = log_of(tmp_path, run_tests(tmp_path, test, env=env).check("test: env"))
    assert "hush" not in seen and "MINE=given" in seen and "ROCR_VISIBLE_DEVICES=3" in seen
    spy = f"""sh -c 'env >> {tmp_path}/probes; exec "$@"' sh"""
    verify(case("cpu_only"), "--launcher", spy, env=env)
    seen = (tmp_path / "probes").read_text()
    assert "hush" not in seen and "ROCR_VISIBLE_DEVICES=3" in seen


def test_endings_are_told_with_the_last_output(tmp_path):
    tests = [
        shell("aborts", "seq 100; echo last words >&2; kill -ABRT $$"),
        shell("wrapped", "exit 134"),
        {"name": "absent", "run": "no-such-program"},
        shell("fine", "true"),
    ]
    report = run_tests(tmp_path, *tests, status=3)
    check = report.check("test: aborts")
    assert check["summary"] == "test: aborts was killed by SIGABRT"
    assert check["findings"][0]["notes"][-2:] == ["| 100", "| last words"]
    assert "1" in log_of(tmp_path, check).splitlines()
    assert "SIGABRT" in report.check("test: wrapped")["summary"]
    assert "not on PATH" in report.check("test: absent")["summary"]
    assert report.check("test: fine")["outcome"] == "passed"


def test_a_timeout_kills_the_whole_tree(tmp_path):
    marker = str(tmp_path / "stubborn")
    report = run_tests(tmp_path, shell("hangs", STUBBORN, timeout="1s", env={"MARK": marker}), status=3)
    assert report.check("test: hangs")["outcome"] == "timed_out"
    assert "| waiting" in report.stderr
    assert processes_with(marker) == []


def test_a_test_that_passes_leaves_no_daemon(tmp_path):
    marker = str(tmp_path / "daemon")
    run_tests(tmp_path, shell("forks", "(setsid sleep 120 &)", timeout="60s", env={"MARK": marker}))
    assert processes_with(marker) == []


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_the_tree_dies_with_rockpack(tmp_path, ending):
    marker = str(tmp_path / "orphan")
    write_config(tmp_path, verify={"tests": [shell("hangs", STUBBORN, env={"MARK": marker})]})
    command = [ROCKPACK, "verify", plain_wheel(tmp_path), "--python", PYTHON]
    with subprocess.Popen(command, cwd=tmp_path, env={**os.environ, "TMPDIR": str(tmp_path)}) as process:
        wait_until((tmp_path / "started").exists)
        assert processes_with(marker)
        process.send_signal(ending)
    assert process.returncode == -ending
    wait_until(lambda: not processes_with(marker))


def test_a_gpu_test_runs_behind_the_launcher_or_is_not_run(tmp_path):
    script = "import os, kernel_only; print(kernel_only.probe(), os.environ['ROCKPACK_GPU'])"
    write_config(
        tmp_path, verify={"tests": [{"name": "launch", "run": ["python", "-c", script], "needs": "gpu"}]}
    )
    words = (case("kernel_only"), *HOST_HIP, "--gpu", "gfx1030", "--evidence", "evidence")
    check = verify(*words, *launcher("gfx1030", tmp_path / "log", CPU_VERSION), cwd=tmp_path).check(
        "test: launch"
    )
    assert (check["level"], log_of(tmp_path, check)) == ("gpu", "0 gfx1030\n")
    assert "dispatch _Z5scale" in (tmp_path / "log").read_text()
    report = verify(*words, *launcher("gfx90a", tmp_path / "log", CPU_VERSION), cwd=tmp_path, status=4)
    assert report.check("test: launch")["outcome"] == "not_run"


def test_a_test_runs_for_the_packages_that_it_names_or_with_all_of_them(tmp_path):
    dist = build(tmp_path, plain_wheel(tmp_path), write_wheel(tmp_path, "other", None, tag="py3-none-any"))
    tests = [shell("named", "true", packages=["oth*"]), {"name": "general", "run": "python -m pure.selftest"}]
    write_config(tmp_path, verify={"tests": tests})
    runs = verify(dist, cwd=tmp_path).runs
    ran = {run["name"]: [c["name"] for c in run["checks"] if c["name"].startswith("test")] for run in runs}
    assert ran == {"other": ["test: named", "test: general"], "pure": ["test: general"]}


def test_each_gpu_has_its_own_baseline(tmp_path):
    metrics = [{"name": "gflops", "tolerance": "10%"}, {"name": "latency", "higher_is_better": False}]
    write_config(
        tmp_path,
        verify={"tests": [{"name": "bench", "run": "cat numbers", "needs": "gpu", "metrics": metrics}]},
    )

    def bench(target, numbers, *words, status=0):
        (tmp_path / "numbers").write_text(numbers)
        words = (*HOST_HIP, "--gpu", target, *launcher(target, tmp_path / "log", CPU_VERSION), *words)
        report = verify(case("kernel_only"), *words, "--evidence", "evidence", cwd=tmp_path, status=status)
        return report.check("test: bench")

    first = bench("gfx90a", "warming up\ngflops: 1\ngflops: 100\nlatency=2.5e0 ms\n")
    assert first["metrics"] == {"gflops": 100, "latency": 2.5} and "new baseline" in first["summary"]
    assert "new baseline" in bench("gfx1030", "gflops: 5\nlatency: 50")["summary"]
    worse = bench("gfx90a", "gflops: 89\nlatency: 2.7", status=3)
    assert [finding["message"].split()[0] for finding in worse["findings"]] == ["gflops", "latency"]
    # A run that failed is no baseline, and last night's evidence can lie anywhere.
    (tmp_path / "evidence").rename(tmp_path / "last-night")
    assert "baseline 100" in bench("gfx90a", "gflops: 91\nlatency: 1", "--baseline", "last-night")["summary"]


@pytest.mark.parametrize(
    ("higher_is_better", "numbers"), [(True, [90, 100, 97, 94]), (False, [110, 100, 103, 106])]
)
def test_a_baseline_does_not_drift_by_small_steps(tmp_path, higher_is_better, numbers):
    metric = {"name": "score", "higher_is_better": higher_is_better}
    write_config(tmp_path, verify={"tests": [{"name": "bench", "run": "cat numbers", "metrics": [metric]}]})
    (tmp_path / "night0").mkdir()
    for night, number in enumerate(numbers):
        (tmp_path / "numbers").write_text(f"score: {number}")
        folders = ["--baseline", f"night{night}", "--evidence", f"night{night + 1}"]
        report = verify(
            plain_wheel(tmp_path), *folders, cwd=tmp_path, status=3 if number == numbers[-1] else 0
        )
    assert "worse than its baseline of 100" in report.check("test: bench")["summary"]


def test_a_metric_that_is_not_printed_fails(tmp_path):
    report = run_tests(tmp_path, shell("bench", "echo gflops: nan", metrics=[{"name": "gflops"}]), status=3)
    assert "printed no number for gflops" in report.stderr


def test_junit_holds_no_character_that_xml_forbids(tmp_path):
    odd = "\ufffe \uffff \ud800 \udfff \0 \x0b \x1b \x7f \x85 \U0010ffff".encode(errors="surrogatepass")
    odd += b" \xc0\x80 \xf4\x90\x80\x80 \xef\xbf caf\xc3\xa9\n"
    escapes = "".join(f"\\{byte:03o}" for byte in odd)
    test = shell("odd\uffff", f"printf '{escapes}'; false")
    run_tests(tmp_path, test, words=("--junit", "junit.xml"), status=3)
    assert "caf\xe9" in ElementTree.parse(tmp_path / "junit.xml").find("*/testcase/failure").text


def test_junit_holds_every_check_and_any_output(tmp_path):
    tests = [shell("<odd> & bad", r"printf 'a\001\377]]>z'; false"), shell("fine", "true")]
    report = run_tests(tmp_path, *tests, words=("--junit", "out/junit.xml"), status=3)
    suite = ElementTree.parse(tmp_path / "out/junit.xml").find("testsuite")
    assert [each.get("name") for each in suite.iter("testcase")] == [
        check["name"] for check in report.run["checks"]
    ]
    assert suite.get("failures") == "1" and "]]>z" in suite.find("testcase/failure").text
    verify(
        case("kernel_only"),
        *HOST_HIP,
        "--gpu",
        "gfx90a",
        *launcher("gfx906", tmp_path / "log"),
        "--junit",
        tmp_path / "gpu.xml",
        status=4,
    )
    assert "not gfx90a" in ElementTree.parse(tmp_path / "gpu.xml").find(".//skipped").get("message")


@pytest.mark.parametrize("package_format", ["wheel", pytest.param("conda", marks=pytest.mark.full)])
def test_the_cmake_consumer_example(tmp_path, rockpack, package_format):
    project = shutil.copytree(SOURCE / "examples/cmake-consumer", tmp_path / "project")
    subprocess.run(
        [
            "sh",
            "-ec",
            "cmake -S library -B build; cmake --build build; cmake --install build --prefix build/install",
        ],
        cwd=project,
        check=True,
    )
    rockpack("build", "--format", package_format, "--verify", "load", cwd=project)
    (check,) = [
        c for c in stored_evidence(project / "dist")[-1]["checks"] if c["name"] == "test: cmake consumer"
    ]
    assert "scaled: 42" in log_of(project / "dist", check)

    shutil.rmtree(project / "dist")
    only(project, "build/install/include/*.h").unlink()
    (project / "build/install/include/other.h").touch()
    result = rockpack("build", "--format", package_format, cwd=project, status=3)
    assert "test: cmake consumer exited" in result.stderr
