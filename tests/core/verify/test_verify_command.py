"""A dist under verification: digests, evidence, broken/, signatures and doctor."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest
from verify_support import (
    TWIN,
    build,
    launcher,
    plain_wheel,
    stored_evidence,
    verify,
    with_driver,
    write_config,
)

from kit.cases import case
from kit.clients import environment
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.store import BUILD
from kit.wheels import compile_module, library, write_wheel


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


def test_bad_input_gets_a_message(tmp_path):
    assert "does not exist" in verify(tmp_path / "nothing", status=2).stderr
    assert "is not a dist" in verify(tmp_path, status=1).stderr
    (tmp_path / case("cpu_only").name).write_bytes(case("cpu_only").read_bytes()[:500])
    assert case("cpu_only").name in verify(tmp_path / case("cpu_only").name, status=1).stderr
    assert "is not a Python" in verify(case("cpu_only"), python="/bin/false", status=2).stderr


def test_a_broken_package_leaves_the_channel_and_returns_when_it_passes(tmp_path):
    dist = build(tmp_path, case("cpu_only"), "--format", "conda")
    write_config(tmp_path, verify={"tests": [{"run": "test -e mended"}]})

    def listed():
        return list(json.loads((dist / "conda/linux-64/repodata.json").read_text())["packages.conda"])

    verify(dist, cwd=tmp_path, status=3)
    archive = only(dist, "broken/conda/*/*.conda")
    assert listed() == []
    (tmp_path / "mended").touch()
    assert verify(archive, cwd=tmp_path).outcomes("load")["imports"] == "passed"
    assert listed() == [archive.name] and not archive.exists()


def test_a_failure_on_one_gpu_leaves_the_archive_for_other_runs(tmp_path):
    dist = build(tmp_path, case("kernel_only"), "--runtime", "system", "--gpu", "gfx90a,gfx1030")
    verify(dist, "--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log"), status=3)
    assert only(dist, "*.whl")
    both = verify(dist, "--level", "gpu", *launcher("gfx90a", tmp_path / "log", TWIN), status=4)
    assert {run["gpu"]: run["checks"][-1]["outcome"] for run in both.runs} == {
        "gfx90a": "passed",
        "gfx1030": "not_run",
    }
    assert "no package here is built for gfx906" in verify(dist, "--gpu", "gfx906", status=3).stderr


def test_each_gpus_build_is_tried_on_its_own_gpu(tmp_path):
    dist = build(
        tmp_path, case("kernel_only"), "--runtime", "system", "--gpu", "gfx90a,gfx1030", "--each-gpu"
    )
    report = verify(dist, "--gpu", "gfx1030", *launcher("gfx1030", tmp_path / "log", TWIN))
    assert stored_evidence(dist / "gfx1030")[-1] == report.run
    assert len(stored_evidence(dist / "gfx90a")) == 1
    verify(*dist.glob("*/*.whl"), "--level", "load")
    assert [len(stored_evidence(dist / gpu)) for gpu in ("gfx90a", "gfx1030")] == [2, 3]


@pytest.mark.parametrize("package_format", ["wheel", "conda"])
def test_a_sibling_is_installed_from_the_dist(tmp_path, package_format):
    base = library(tmp_path / "base/lib", "libbase.so.1", "int base() { return 7; }")
    library(tmp_path / "user/lib", "libuser.so.1", "int base(); int user() { return base(); }", *base)
    packages = [{"name": name, "files": {f"{name}/": "."}, "runtime": "depend"} for name in ("base", "user")]
    write_config(tmp_path, version="1.0", packages=packages)
    dist = build(tmp_path, "--format", package_format)
    shutil.rmtree(tmp_path / "base")
    user = only(dist, "**/user-*.whl" if package_format == "wheel" else "**/user-*.conda")
    assert verify(user, "--level", "load").outcomes("load") == {
        "libraries load": "passed",
        "mappings": "passed",
    }
    only(user.parent, "base-*").unlink()
    assert "not in the dist" in verify(user, status=3).stderr


def test_a_requirement_that_is_in_the_dist_is_installed_from_it(tmp_path):
    files = {"user/__init__.py": b"import pure.selftest\n"}
    user = write_wheel(
        tmp_path, "user", compile_module(tmp_path, "", "7"), files, metadata="Requires-Dist: Pure\n"
    )
    verify(build(tmp_path, user, plain_wheel(tmp_path)), "--level", "load")


def test_trust_comes_before_anything_runs(rockpack, tmp_path):
    dist = build(tmp_path, case("cpu_only"), "--verify", "load")
    for name in ("ours", "theirs"):
        rockpack("keygen", name)
    rockpack("publish", dist, "--to", "channel", "--key", "ours.key")
    wheel = only(tmp_path, "channel/**/*.whl")
    assert verify(wheel, "--trust", tmp_path / "theirs.pub", "--trust", tmp_path / "ours.pub").runs
    assert verify(wheel, "--trust", tmp_path / "theirs.pub", status=3).runs == []


def test_an_installed_rockpack_finds_its_probe(tmp_path):
    run("cmake", "--install", BUILD / "core", "--prefix", tmp_path / "installed")
    moved = (tmp_path / "installed").rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to(moved / "bin/rockpack")
    words = ("verify", case("cpu_only"), "--level", "load", "--launcher", "env")
    run(tmp_path / "link", *words)
    shutil.rmtree(moved / "libexec")
    assert "probe is not at" in run(tmp_path / "link", *words, status=1).stderr
    assert json.loads(run(tmp_path / "link", "doctor", "--json").stdout)["level"] == "static"


def test_doctor_says_why_not_more(tmp_path):
    def doctor(*under, **options):
        report = json.loads(run(*under, ROCKPACK, "doctor", "--json", **options).stdout)
        return report["level"], " ".join(check["detail"] for check in report["checks"])

    level, details = doctor(*with_driver(tmp_path), env={"PATH": f"{tmp_path}:/usr/bin"})
    assert level == "load" and "no GPU driver" in details and "Python 3.11" in details
    level, details = doctor(*with_driver(tmp_path, 90402, closed=["kfd"]))
    assert level == "load" and "gfx942: cannot open /dev/kfd" in details and "render group" in details
    level, details = doctor(*with_driver(tmp_path, 110501))
    assert level == "gpu" and "gfx1151 (amdgpu 6.10.5)" in details
    assert "no Python is on PATH" in run(ROCKPACK, "doctor", env={"PATH": tmp_path}).stdout


@pytest.mark.full
@pytest.mark.parametrize("name", ["numpy", "pytorch", "libtorch"])
def test_real_conda_packages_load_with_no_false_alarm(name):
    prefix = environment("pytorch")
    record = json.loads(only(prefix, f"conda-meta/{name}-[0-9]*.json").read_text())
    archive = Path(record["extracted_package_dir"]).with_name(record["fn"])
    report = verify(archive, "--level", "load", python=prefix / "bin/python")
    assert report.outcomes("load")["mappings"] == "passed"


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
