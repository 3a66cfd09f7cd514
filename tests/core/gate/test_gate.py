import json
import shutil

import pytest

from kit.programs import only
from kit.releases import (
    KERNEL_FAILED,
    amend,
    as_hip,
    build_wheel,
    bundle_of,
    hip_wheel,
    record_run,
    release_of,
)
from kit.sandbox import EMULATOR, preload_for

CHANNELS = """
schema: 1
channels:
  staging: {url: staged, require: load}
  unchecked: {url: unchecked, require: static}
  emulated: {url: emulated, accept_emulated: true}
  strict: {url: strict, every_family_member: true}
"""


@pytest.fixture(scope="module")
def shared_solo(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("solo") / "dist", "solo")


@pytest.fixture
def solo(shared_solo, tmp_path):
    (tmp_path / "rockpack.yaml").write_text(CHANNELS)
    return shutil.copytree(shared_solo, tmp_path / "solo")


@pytest.fixture
def rows(rockpack):
    def ask(dist, *words):
        result = rockpack("status", dist, "--json", *words, status=None)
        assert result.returncode in (0, 5), result.stderr
        found = json.loads(result.stdout)["rows"]
        assert (result.returncode == 0) == all(row["released"] for row in found)
        return found

    return ask


@pytest.fixture
def verdicts(rows):
    return lambda *words: {row["gpu"]: row["verdict"] for row in rows(*words)}


def test_a_package_without_hip_needs_no_gpu(solo, verdicts):
    amend(solo, gpus=["gfx90a"])
    assert verdicts(solo) == {"none": "passed"}


def test_each_entry_needs_its_own_pass_on_hardware(solo, verdicts):
    as_hip(solo, "gfx90a", "gfx942")
    record_run(solo, "solo", "gfx90a:sramecc+:xnack-")
    record_run(solo, "solo", "gfx942", hardware=False)
    assert verdicts(solo) == {"gfx90a": "passed", "gfx942": "not_run"}
    assert verdicts(solo, "--to", "emulated") == {"gfx90a": "passed", "gfx942": "passed"}


def test_features_of_an_entry_must_match(solo, verdicts):
    as_hip(solo, "gfx90a:xnack+")
    record_run(solo, "solo", "gfx90a:sramecc+:xnack-")
    assert verdicts(solo) == {"gfx90a:xnack+": "not_run"}


def test_a_family_needs_one_member_or_by_config_all(solo, rows, verdicts):
    as_hip(solo, "gfx110X-all")
    record_run(solo, "solo", "gfx1101", asked="gfx110X-all", dispatched=("gfx1100", "gfx1102"))
    assert "the dispatch level was not run for gfx1103" in rows(solo)[0]["reason"]
    assert verdicts(solo, "--waive", "gfx1103=this HIP does not know it") == {"gfx110X-all": "waived"}
    record_run(solo, "solo", "gfx1101", asked="gfx110X-all", dispatched=("gfx1103",))
    assert verdicts(solo) == {"gfx110X-all": "passed"}
    assert "gfx1100, gfx1102" in rows(solo, "--to", "strict")[0]["reason"]
    record_run(solo, "solo", "gfx1100")
    record_run(solo, "solo", "gfx1102")
    assert verdicts(solo, "--to", "strict", "--waive", "gfx1103=no such runner") == {"gfx110X-all": "waived"}
    record_run(solo, "solo", "gfx1103")
    assert verdicts(solo, "--to", "strict") == {"gfx110X-all": "passed"}


def test_one_members_pass_does_not_supersede_anothers_failure(solo, verdicts):
    as_hip(solo, "gfx110X-all")
    record_run(solo, "solo", "gfx1100", KERNEL_FAILED)
    record_run(solo, "solo", "gfx1101")
    assert verdicts(solo, "--supersede", "gfx110X-all=flaky") == {"gfx110X-all": "failed"}


def test_any_is_met_by_a_gpu_that_the_code_covers(solo, verdicts):
    as_hip(solo, device_targets=["gfx1030"])
    record_run(solo, "solo", "gfx90a", asked="any")
    record_run(solo, "solo", "sm_90")
    assert verdicts(solo) == {"any": "not_run"}
    record_run(solo, "solo", "gfx1030", asked="any")
    assert verdicts(solo) == {"any": "passed"}


def test_skipped_imports_or_tests_make_a_run_not_run(solo, rows, verdicts, tmp_path):
    as_hip(solo, "gfx90a")
    record_run(solo, "solo", "gfx90a", ("imports", "load", "not_run"))
    assert verdicts(solo) == {"gfx90a": "not_run"}
    record_run(solo, "solo", "gfx90a")
    assert verdicts(solo) == {"gfx90a": "passed"}

    (tmp_path / "rockpack.yaml").write_text("schema: 1\nverify: {tests: [{name: smoke, run: a, needs: gpu}]}")
    assert "test: smoke: skipped" in rows(solo)[0]["reason"]
    record_run(solo, "solo", "gfx90a", ("test: smoke", "gpu", "not_run"))
    assert verdicts(solo) == {"gfx90a": "not_run"}
    # A pass that does not say which command it ran may be of any test of that name.
    record_run(solo, "solo", "gfx90a", ("test: smoke", "gpu", "passed"))
    assert "changed after it ran" in rows(solo)[0]["reason"]


def test_a_gpu_test_asks_for_a_verdict_without_hip(solo, verdicts, tmp_path):
    (tmp_path / "rockpack.yaml").write_text("schema: 1\nverify: {tests: [{run: a, needs: gpu}]}")
    assert verdicts(solo) == {"any": "not_run"}


@pytest.mark.parametrize("outcome", ["failed", "timed_out"])
def test_a_failure_blocks_until_a_later_pass_is_accepted(solo, verdicts, outcome):
    as_hip(solo, "gfx90a")
    record_run(solo, "solo", "gfx90a")
    record_run(solo, "solo", "gfx90a", ("kernel", "gpu", outcome))
    both = ["--waive", "gfx90a=no runner", "--supersede", "gfx90a=bad cable"]
    assert verdicts(solo, *both) == verdicts(solo, "--to", "staging") == {"gfx90a": outcome}
    record_run(solo, "solo", "gfx90a", hardware=False)
    assert verdicts(solo, *both) == {"gfx90a": outcome}
    record_run(solo, "solo", "gfx90a")
    assert verdicts(solo) == verdicts(solo, *both[:2]) == {"gfx90a": outcome}
    assert verdicts(solo, *both[2:]) == {"gfx90a": "superseded"}


def test_a_load_failure_also_needs_superseding(solo, verdicts):
    record_run(solo, "solo", "", ("imports", "load", "failed"))
    record_run(solo, "solo", "", ("kernel", "gpu", "not_run"))
    assert verdicts(solo) == {"none": "failed"}
    assert verdicts(solo, "--supersede", "none=disk was full") == {"none": "superseded"}


def test_both_reasons_are_printed_and_signed(solo, publish):
    as_hip(solo, "gfx90a", "gfx942")
    record_run(solo, "solo", "gfx90a", KERNEL_FAILED)
    record_run(solo, "solo", "gfx90a")
    printed = publish(solo, "--waive", "MI300X=on order", "--supersede", "gfx90a=a=b <cable>").stdout
    assert "on order" in printed and "a=b <cable>" in printed
    gate = release_of(bundle_of(only(solo, "*.whl")).read_bytes())["gate"]
    assert (gate["waivers"], gate["supersessions"]) == ({"gfx942": "on order"}, {"gfx90a": "a=b <cable>"})


@pytest.mark.parametrize("word", ["gfx90a", "gfx90a= ", "=why", "gfx09a=typo"])
def test_a_waiver_needs_a_gpu_and_a_reason(solo, rockpack, word):
    rockpack("status", solo, "--waive", word, status=2)


def test_a_waiver_for_another_gpu_is_pointed_out(solo, rockpack):
    as_hip(solo, "gfx90a")
    assert "--waive any covers nothing" in rockpack("status", solo, "--waive", "any=x", status=5).stderr


def test_a_channel_can_ask_for_less_by_name_or_address(solo, verdicts, tmp_path):
    as_hip(solo, "gfx90a")
    for channel in ["staging", "./staged/", f"file://{tmp_path}/staged"]:
        assert verdicts(solo, "--to", channel) == {"gfx90a": "not_required"}
    assert verdicts(solo, "--to", "elsewhere") == {"gfx90a": "not_run"}


def test_no_waiver_stands_in_for_the_load_level(solo, rockpack, verdicts):
    shutil.rmtree(solo / "evidence")
    rockpack("verify", solo, "--level", "static")
    assert verdicts(solo, "--waive", "none=in a hurry") == {"none": "not_run"}
    assert verdicts(solo, "--to", "unchecked") == {"none": "passed"}


def test_a_package_changed_after_verification_is_refused(solo, bucket, publish):
    with open(only(solo, "*.whl"), "ab") as wheel:
        wheel.write(b"\0")
    result = publish(solo, "--to", bucket.s3(), "--waive", "none=x", env=bucket.env(), status=5)
    assert "changed after the build" in result.stdout
    assert bucket.files() == {}


def test_evidence_for_another_digest_is_refused(solo, bucket, publish, tmp_path):
    other = build_wheel(tmp_path / "other", "solo", extra={"solo/more.py": b""})
    shutil.rmtree(other / "evidence")
    shutil.copytree(solo / "evidence", other / "evidence")
    result = publish(other, "--to", bucket.s3(), "--waive", "none=x", env=bucket.env(), status=5)
    assert "evidence is for another digest" in result.stdout
    assert bucket.files() == {}


def test_a_really_failed_gpu_run_is_refused_with_a_waiver(rockpack, bucket, publish, verdicts, tmp_path):
    rockpack("build", hip_wheel(), "--gpu", "gfx90a", "--runtime", "system", "--verify", "static")
    launcher = f"env LD_PRELOAD={preload_for('gfx90a', EMULATOR)}"
    rockpack("verify", "dist", "--level", "gpu", "--launcher", launcher, status=3)
    result = publish("dist", "--to", bucket.s3(), "--waive", "gfx90a=x", env=bucket.env(), status=5)
    assert "a waiver never covers a failure" in result.stdout and "covers nothing" not in result.stderr
    assert bucket.files() == {}

    rockpack("verify", "dist", "--level", "gpu", "--launcher", launcher + " EMULATE_PROBE=1")
    (tmp_path / "rockpack.yaml").write_text(CHANNELS)
    assert verdicts("dist", "--supersede", "gfx90a=x") == {"gfx90a": "failed"}
    assert verdicts("dist", "--supersede", "gfx90a=x", "--to", "emulated") == {"gfx90a": "superseded"}


@pytest.mark.parametrize("role", ["runtime", "devel"])
def test_runtime_and_devel_take_their_dependents_verdict(dist, rows, role):
    as_hip(dist, "gfx90a", name="tool")
    as_hip(dist, name="answer", role=role)
    assert {(row["gpu"], row["verdict"]) for row in rows(dist)} == {("gfx90a", "not_run")}
    record_run(dist, "tool", "gfx90a")
    assert {(row["gpu"], row["verdict"]) for row in rows(dist)} == {("gfx90a", "passed")}
    record_run(dist, "answer", "gfx90a", KERNEL_FAILED)
    assert {(row["name"], row["verdict"]) for row in rows(dist)} == {("answer", "failed"), ("tool", "held")}


@pytest.mark.parametrize("failing", ["tool", "answer"])
def test_packages_that_depend_on_each_other_go_together(dist, publish, failing, tmp_path):
    build_wheel(dist, "solo")
    as_hip(dist, "gfx90a", name=failing)
    report = json.loads(publish(dist, "--json", status=5).stdout)
    assert [package["name"] for package in report["packages"] if package["released"]] == ["solo"]
    assert [path.name for path in (tmp_path / "channel").rglob("*.whl")] == ["solo-1.0-py3-none-any.whl"]


def test_a_missing_sibling_holds_its_dependent(dist, rows):
    only(dist, "manifest/answer*.whl.json").unlink()
    assert ["which is missing" in row["reason"] for row in rows(dist) if not row["released"]] == [True]


def test_a_matrix_gets_a_row_and_a_reason_for_each_cell(rockpack, publish, tmp_path):
    dist = tmp_path / "dist"
    for name in ["good", "aborts", "hangs", "lonely", "unbuilt", "broken"]:
        build_wheel(dist, name)
    as_hip(dist, "gfx90a")
    amend(dist, "unbuilt", state="build failed", failure="libfoo.so.1 is nowhere")
    amend(dist, "broken", state="broken", failure="a symbol is undefined")
    record_run(dist, "good", "gfx90a")
    record_run(dist, "aborts", "gfx90a", ("test: smoke", "gpu", "failed"))
    record_run(dist, "hangs", "gfx90a", ("test: smoke", "gpu", "timed_out"))
    for result in [rockpack("status", dist, status=5), publish(dist, status=5)]:
        lines = {line.split("-")[0]: " ".join(line.split()[1:]) for line in result.stdout.splitlines()}
        assert lines["good"] == "gfx90a passed on gfx90a (hardware)"
        assert lines["aborts"].startswith("gfx90a failed test: smoke")
        assert lines["hangs"].startswith("gfx90a timed out test: smoke")
        assert lines["lonely"].startswith("gfx90a not run no runner")
        assert lines["unbuilt"].endswith("build failed: libfoo.so.1 is nowhere")
        assert lines["broken"].endswith("a symbol is undefined")
        assert "5 held back" in result.stdout
    assert only(tmp_path / "channel", "simple/*/*.whl").name.startswith("good")
