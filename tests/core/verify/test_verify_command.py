"""The verify command: its inputs, siblings and signatures, and doctor."""

import json
import shutil
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import environment
from kit.programs import ROCKPACK, only, run
from kit.store import BUILD
from kit.verifying import (
    CPU_VERSION,
    build,
    launcher,
    plain_wheel,
    stored_evidence,
    verify,
    with_driver,
    write_config,
)
from kit.wheels import compile_module, library, write_wheel


def test_bad_input_gets_a_message(tmp_path):
    assert "does not exist" in verify(tmp_path / "nothing", status=2).stderr
    assert "is not a dist" in verify(tmp_path, status=1).stderr
    (tmp_path / case("cpu_only").name).write_bytes(case("cpu_only").read_bytes()[:500])
    assert case("cpu_only").name in verify(tmp_path / case("cpu_only").name, status=1).stderr
    assert "is not a Python" in verify(case("cpu_only"), python="/bin/false", status=2).stderr


def test_each_gpus_build_is_tried_on_its_own_gpu(tmp_path):
    dist = build(
        tmp_path, case("kernel_only"), "--runtime", "system", "--gpu", "gfx90a,gfx1030", "--each-gpu"
    )
    report = verify(dist, "--gpu", "gfx1030", *launcher("gfx1030", tmp_path / "log", CPU_VERSION))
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
    run("cmake", "--install", BUILD, "--prefix", tmp_path / "installed")
    moved = (tmp_path / "installed").rename(tmp_path / "moved")
    (tmp_path / "link").symlink_to(moved / "bin/rockpack")
    words = ("verify", case("cpu_only"), "--level", "load", "--launcher", "env")
    run(tmp_path / "link", *words)
    (moved / "libexec/rockpack/rockpack-probe").unlink()
    assert "probe is not at" in run(tmp_path / "link", *words, status=1).stderr
    assert json.loads(run(tmp_path / "link", "doctor", "--json").stdout)["level"] == "static"
    shutil.rmtree(moved / "libexec")
    said = run(tmp_path / "link", *words, status=1).stderr
    assert "rockpack-main: No such file" in said and "keep libexec/rockpack beside" in said


def test_doctor_says_why_not_more(tmp_path):
    def doctor(*under, **options):
        report = json.loads(run(*under, ROCKPACK, "doctor", "--json", **options).stdout)
        return report["level"], " ".join(check["detail"] for check in report["checks"])

    level, details = doctor(*with_driver(tmp_path), env={"PATH": f"{tmp_path}:/usr/bin"})
    assert level == "dispatch" and "no GPU driver" in details and "Python 3.11" in details
    level, details = doctor(*with_driver(tmp_path, 90402, closed=["kfd"]))
    assert level == "dispatch" and "gfx942: cannot open /dev/kfd" in details and "render group" in details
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
