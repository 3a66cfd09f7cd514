"""A dist over time: records, evidence, broken/ and the conda index."""

import hashlib
import json
import re

import pytest

from kit.cases import case
from kit.programs import PYTHON, only
from kit.projects import record_of
from kit.verifying import CPU_VERSION, build, launcher, stored_evidence, verify, write_config
from kit.wheels import compile_module, write_wheel

BOTH = ["--format", "wheel,conda", "--verify", "static"]


def test_a_later_build_adds_to_a_dist_and_its_channel(rockpack, tmp_path):
    for name in ["helper", "cpu_only"]:
        rockpack("build", case(name), *BOTH)
    index = json.loads((tmp_path / "dist/conda/linux-64/repodata.json").read_text())
    assert sorted(each["name"] for each in index["packages.conda"].values()) == ["cpu-only", "helper"]


@pytest.mark.parametrize("fault", ["wrong_variant", "aborts"])
def test_a_fixed_wheel_replaces_its_failure_though_its_tag_has_changed(rockpack, tmp_path, fault):
    rockpack("build", case(fault), status=3)
    failed = record_of(tmp_path / "dist")
    module = compile_module(tmp_path, "#include <dlfcn.h>", "dlerror() == nullptr")
    rockpack("build", write_wheel(tmp_path, fault, module))
    assert record_of(tmp_path / "dist")["platform"] != failed["platform"]
    assert only(tmp_path / "dist", "**/*.whl").parent.name == "dist"
    rockpack("status", "dist")


def test_a_build_for_another_gpu_says_what_it_replaces(rockpack):
    words = ["build", case("data_beside_library"), "--verify", "static", "--gpu"]
    rockpack(*words, "gfx90a")
    assert "warning" not in rockpack(*words, "gfx90a").stderr
    assert "has replaced the one for gfx90a" in rockpack(*words, "gfx1030").stderr


def test_building_again_fixes_a_damaged_record(rockpack, tmp_path):
    rockpack("build", case("cpu_only"), "--verify", "static")
    only(tmp_path / "dist/manifest", "*").write_text("")
    rockpack("build", case("cpu_only"), "--verify", "static")
    assert record_of(tmp_path / "dist")["state"] == "built"


def test_evidence_is_bound_to_the_digest_and_each_run_adds_a_file(rockpack, tmp_path):
    dist = build(tmp_path, case("helper"))
    assert [{check["level"] for check in run["checks"]} for run in stored_evidence(dist)] == [{"static"}]
    report = verify(dist, "--level", "load")
    assert stored_evidence(dist)[1:] == [report.run]
    assert report.run["sha256"] == hashlib.sha256(only(dist, "*.whl").read_bytes()).hexdigest()
    assert report.check("imports")["seconds"] > 0
    row = rockpack("verify", "--python", PYTHON).stdout.splitlines()[1]
    assert row.split() == [only(dist, "*.whl").name, "-", "passed", "passed", "-"]


def test_an_archive_that_changed_or_went_is_refused(tmp_path):
    dist = build(tmp_path, case("cpu_only"))
    wheel = only(dist, "*.whl")
    wheel.write_bytes(wheel.read_bytes() + b"\0")
    assert "has changed since it was built" in verify(dist, status=3).stderr
    wheel.unlink()
    assert "not in the dist" in verify(dist, status=3).stderr
    assert len(stored_evidence(dist)) == 1


def test_an_archive_that_changes_while_its_build_is_being_verified_is_refused(rockpack, tmp_path):
    spoil = f"import glob; [open(path, 'r+b').write(b'?') for path in glob.glob('{tmp_path}/dist/second*.whl')]"
    test = {"name": "spoil", "run": ["python", "-c", spoil], "isolate": False, "needs": "cpu"}
    write_config(tmp_path, verify={"tests": [{**test, "packages": ["first"]}]})
    wheels = [write_wheel(tmp_path / "in", name, None, {f"{name}.py": b""}) for name in ["first", "second"]]
    said = rockpack("build", *wheels, "--python", PYTHON, status=3).stderr
    assert re.search(r"second\S+ has changed since it was built", said)


def test_a_broken_package_leaves_the_channel_and_returns_when_it_passes(tmp_path):
    dist = build(tmp_path, case("cpu_only"), "--format", "conda")
    write_config(tmp_path, verify={"tests": [{"run": "test -e fixed"}]})

    def listed():
        return list(json.loads((dist / "conda/linux-64/repodata.json").read_text())["packages.conda"])

    verify(dist, cwd=tmp_path, status=3)
    archive = only(dist, "broken/conda/*/*.conda")
    assert listed() == []
    (tmp_path / "fixed").touch()
    assert verify(archive, cwd=tmp_path).outcomes("load")["imports"] == "passed"
    assert listed() == [archive.name] and not archive.exists()


def test_a_failure_on_one_gpu_leaves_the_archive_for_other_runs(tmp_path):
    dist = build(tmp_path, case("kernel_only"), "--runtime", "system", "--gpu", "gfx90a,gfx1030")
    verify(dist, "--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log"), status=3)
    assert only(dist, "*.whl")
    both = verify(dist, "--level", "gpu", *launcher("gfx90a", tmp_path / "log", CPU_VERSION), status=4)
    assert {run["gpu"]: run["checks"][-1]["outcome"] for run in both.runs} == {
        "gfx90a": "passed",
        "gfx1030": "not_run",
    }
    assert "no package here is built for gfx906" in verify(dist, "--gpu", "gfx906", status=3).stderr


def test_only_the_check_that_failed_brings_a_package_back(tmp_path):
    dist = build(tmp_path, case("cpu_only"))
    write_config(tmp_path, verify={"tests": [{"run": "false"}]})
    verify(dist, cwd=tmp_path, status=3)
    (tmp_path / "rockpack.yaml").unlink()
    assert "stays in broken/" in verify(dist, cwd=tmp_path, status=3).stderr
    assert only(dist, "**/*.whl").parent.name == "broken"


def test_a_dist_of_failed_builds_does_not_pass(rockpack, tmp_path):
    rockpack("build", case("wrong_variant"), status=3)
    assert "its build failed" in verify(tmp_path / "dist", status=3).stderr
