"""Each piece of verifying is done once, and nothing passes on the strength of other files."""

import json
import re
import shutil

import pytest

from kit.cases import COMGR, ROCRAND, case
from kit.clients import environment
from kit.damage import UnpackedWheel
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.splitting import SPLIT, kernel_module
from kit.verifying import build, stored_evidence, verify, write_config
from kit.wheels import compile_module, unzip, write_wheel

CALL = "call: rocrand"


@pytest.fixture(scope="module")
def module(tmp_path_factory):
    return only(unzip(case("medium"), tmp_path_factory.mktemp("medium")), "*/_core*.so").read_bytes()


@pytest.fixture(scope="module")
def wheel(tmp_path_factory, module):
    folder = tmp_path_factory.mktemp("one")
    return only(build(folder, write_wheel(folder, "app", module), "--gpu", "gfx90a"), "*.whl")


def reused(evidence):
    return {check["name"] for each in evidence for check in each["checks"] if check.get("reused")}


def test_the_next_nights_split_build_reuses_the_library_call_and_nothing_else(tmp_path, module):
    def night(version, module, *flags):
        folder = tmp_path / version
        wheel = write_wheel(folder, "app", module, version=version)
        words = ["--gpu", "gfx90a", "--split-gpus", "--verify", "dispatch", "--cache-dir", tmp_path / "cache"]
        return stored_evidence(build(folder, wheel, *words, *flags))

    source = ROCRAND + "__global__ void added(float* x) { *x += 1; }"
    changed = compile_module(
        tmp_path, source, "use_rocrand() + launch()", "-lrocrand", *COMGR, gpus=["gfx90a"]
    )
    assert reused(night("1.0", module)) == set()
    assert reused(night("1.1", changed)) == {CALL}
    assert reused(night("1.2", changed, "--no-cache")) == set()


def test_a_call_runs_again_with_other_bytes_or_variables_and_a_failure_is_never_reused(tmp_path, wheel):
    def again(archive, *flags, **options):
        words = ["--level", "dispatch", "--gpu", "gfx90a", "--cache-dir", tmp_path / "cache", *flags]
        return verify(archive, *words, **options)

    alone = shutil.copy(wheel, tmp_path)
    assert reused(again(alone).runs) == set()
    report = again(alone)
    assert reused(report.runs) == {CALL}
    assert "1 library call had passed before" in report.stderr
    assert reused(again(alone, "--no-cache").runs) == set()
    assert reused(again(alone, env={"HSA_ENABLE_SDMA": "0"}).runs) == set()

    unpacked = UnpackedWheel(wheel, tmp_path)
    for library in ["librocrand*", "libhsa-runtime64*"]:
        path = max(unpacked.tree.rglob(library), key=lambda each: each.stat().st_size)
        with unpacked.damaged(path, path.read_bytes() + b"\0"):
            assert reused(again(unpacked.packed()).runs) == set()
    path = max(unpacked.tree.rglob("librocrand*"), key=lambda each: each.stat().st_size)
    (address,) = re.findall(r"^(\w+) T rocrand_create_generator$", run("nm", "-D", path).stdout, re.MULTILINE)
    start, sound, returns_one = int(address, 16), path.read_bytes(), bytes.fromhex("b801000000c3")
    with unpacked.damaged(path, sound[:start] + returns_one + sound[start + len(returns_one) :]):
        for _ in range(2):
            report = again(unpacked.packed(), status=3)
            assert report.check(CALL)["outcome"] == "failed"


def split_words(folder, code):
    wheel = write_wheel(folder / "in", "pkg", kernel_module(), code)
    return ["build", wheel, *SPLIT, "--runtime", "system", "--python", PYTHON]


def test_device_packages_are_not_tried_once_their_host_has_failed(rockpack, tmp_path):
    said = rockpack(*split_words(tmp_path, {"pkg/__init__.py": b"import os; os.abort()\n"}), status=3).stderr
    assert [each["name"] for each in stored_evidence(tmp_path / "dist")] == ["pkg"]
    assert (
        said.count("not verified, since its host package has failed")
        == len(list(tmp_path.glob("dist/*.whl")))
        > 1
    )
    table = rockpack("status", "dist", "--waive", "gfx90a=no runner", status=5).stdout
    assert "its host package has failed" in table and "level was not run" not in table


@pytest.mark.parametrize("jobs", [1, 4])
def test_what_a_package_writes_into_its_own_files_reaches_no_other_run(rockpack, tmp_path, jobs):
    code = b"""
import os, sys
with open(os.path.dirname(__file__) + "/state", "r+") as state:
    assert state.read().strip(".") in ("", sys.prefix), "another run was here"
    state.seek(0)
    state.write(sys.prefix)
"""
    files = {"pkg/__init__.py": code, "pkg/state": b"." * 1_000_000}
    rockpack(*split_words(tmp_path, files), "--verify", "load", "--jobs", jobs)
    assert len(stored_evidence(tmp_path / "dist")) > 2


def test_a_large_script_of_a_shared_host_runs_with_the_prefixs_python(rockpack, tmp_path):
    script = b"#!python\nimport pkg\n" + b"#\n" * 100_000
    write_config(tmp_path, verify={"tests": [{"name": "tool", "run": "tool", "needs": "dispatch"}]})
    rockpack(*split_words(tmp_path, {"pkg-1.0.data/scripts/tool": script}), "--verify", "dispatch")
    tests = [
        c for each in stored_evidence(tmp_path / "dist") for c in each["checks"] if c["name"] == "test: tool"
    ]
    assert {check["outcome"] for check in tests} == {"passed"}


@pytest.mark.parametrize(
    ("path", "other"), [("app-1.0.data/scripts/helper", b"#!/bin/sh\nexit 1\n"), ("app/table", b"")]
)
def test_a_call_runs_again_when_a_file_that_it_could_use_unseen_has_changed(tmp_path, module, path, other):
    def night(name, files):
        words = ["--gpu", "gfx90a", "--verify", "dispatch", "--cache-dir", tmp_path / "cache"]
        wheel = write_wheel(tmp_path / name, "app", module, files)
        return reused(stored_evidence(build(tmp_path / name, wheel, *words)))

    files = {path: b"#!/bin/sh\nexit 0\n"}
    assert [night("first", files), night("same", files), night("other", {path: other})] == [
        set(),
        {CALL},
        set(),
    ]


@pytest.mark.unsanitized
@pytest.mark.parametrize("python", ["3.11", "3.12"])
def test_inspect_and_diff_say_the_same_from_the_cache(rockpack, tmp_path, module, python):
    interpreter = PYTHON if python == "3.11" else environment("clients") / "bin/python"
    cache = ["--cache-dir", tmp_path / "cache"]
    extra = {"app-1.0.data/scripts/tool": b"#!python\n"}
    words = ["--gpu", "gfx90a", "--split-gpus", "--format", "wheel,conda", "--compression", "fast"]
    wheel = write_wheel(tmp_path, "app", module, extra)
    rockpack("build", wheel, *words, "--verify", "load", "--python", interpreter, *cache)
    for words in [["inspect", "dist", "--json"], ["diff", "dist", "dist", "--json"]]:
        said = {}
        for name, flags in {"warm": cache, "cold": ["--no-cache"]}.items():
            traced = ["strace", "-f", "-e", "trace=openat", "-o", name, ROCKPACK]
            said[name] = json.loads(run(*traced, *words, *flags, cwd=tmp_path).stdout)
            assert ("librocrand.so" in (tmp_path / name).read_text()) == (name == "cold")
        assert said["warm"] == said["cold"]

    host = only(tmp_path, "dist/app-*.whl")
    run("truncate", "--size=-1", host)
    assert "cannot be listed" in rockpack("inspect", "dist", *cache).stdout
