"""What any earlier release stored must still open. Never edit or remake a folder under releases/."""

import json
import shutil
from pathlib import Path

import pytest
from store_release import PASSPHRASE

from kit.installers import by_pip, by_uv
from kit.programs import run
from kit.releases import audit, build_wheel, folder_files, night
from kit.splitting import errors_on
from kit.wheels import compile_library, write_wheel

RELEASES = Path(__file__).parent / "releases"
NAMES = sorted(folder.name for folder in RELEASES.iterdir())
SIGNED = ["--key", "stored.key"]


@pytest.fixture(autouse=True, params=NAMES)
def stored(request, tmp_path):
    shutil.copytree(RELEASES / request.param, tmp_path, dirs_exist_ok=True)


def test_the_dist_and_its_evidence_pass_the_gate(rockpack):
    rows = json.loads(rockpack("status", "dist", "--to", "stored", "--json").stdout)["rows"]
    assert len(rows) == 5
    assert [row["reason"] for row in rows if row["name"] == "kernel"] == ["on gfx90a (emulated)"]


def test_its_evidence_does_not_count_for_a_sibling_that_was_built_again(rockpack, tmp_path):
    compile_library(tmp_path / "lib/libanswer.so", "int answer() { return 41; }", "-Wl,-soname,libanswer.so")
    (tmp_path / "again.yaml").write_text("{version: 1.0rc1, packages: [{name: answer, files: {lib/: lib}}]}")
    rockpack("build", "again.yaml")
    rows = json.loads(rockpack("status", "dist", "--to", "stored", "--json", status=5).stdout)["rows"]
    reasons = {row["format"]: row["reason"] for row in rows if row["name"] == "tool"}
    assert "was built again after the run" in reasons["wheel"] and "passed" in reasons["conda"]


def test_the_key_signs_and_the_dist_can_be_published(rockpack):
    assert "published 5" in rockpack("publish", "dist", "--to", "next", *SIGNED, env=PASSPHRASE).stdout


def test_the_signatures_hold(rockpack):
    rockpack("verify", "dist", "--level", "static", "--trust", "stored.pub")


def test_the_channel_takes_more_and_keeps_what_it_has(rockpack, tmp_path):
    rockpack(
        "build", write_wheel(tmp_path, "tool", None, version="0.9", tag="py3-none-any"), "--verify", "load"
    )
    assert "5 already there" in rockpack("publish", "dist", *SIGNED, env=PASSPHRASE).stdout
    assert (tmp_path / "channel/simple/tool/index.html").read_text().count("<a ") == 2
    pull = ["--from", "stored", "--trust", "stored.pub", "--into", "pulled"]
    rockpack("pull", "tool", "--format", "conda", *pull)
    run(tmp_path / "pulled/bin/tool", status=42)
    assert "yanked" in rockpack("pull", "kernel", "--gpu", "gfx90a", *pull, status=1).stderr


def test_a_release_can_be_promoted_and_yanked(rockpack):
    places = ["--from", "stored", "--to", "next"]
    result = rockpack("promote", "1.0rc1", "--version", "1.0", *places, *SIGNED, env=PASSPHRASE)
    assert "published 4" in result.stdout
    assert rockpack("yank", "1.0rc1", "--from", "stored").stdout.count("yanked") == 4


@pytest.mark.parametrize(
    "stored", [name for name in NAMES if (RELEASES / name / "failed").exists()], indirect=True
)
def test_a_failure_that_was_reported_late_still_counts(rockpack):
    pull = ["pull", "kernel", "--gpu", "gfx90a", "--from", "failed", "--trust", "stored.pub", "--dry-run"]
    assert "failed after it was published" in rockpack(*pull, status=1).stderr


@pytest.mark.parametrize(
    "stored", [name for name in NAMES if (RELEASES / name / "split").exists()], indirect=True
)
def test_a_host_and_its_device_packages_can_be_promoted_and_run(rockpack, tmp_path):
    words = ["--from", "split", "--to", "next", "--version", "2.0", "--waive", "gfx90a,gfx1030=an example"]
    assert "published 3" in rockpack("promote", "split==1.0", *words, *SIGNED, env=PASSPHRASE).stdout
    pull = ["--from", "next", "--trust", "stored.pub", "--gpu", "gfx90a,gfx1030", "--installer", "pip"]
    rockpack("pull", "split", *pull, "--env", "env", env={"PATH": "/usr/bin"})
    assert errors_on(tmp_path / "env/bin/python", "gfx90a,gfx1030", "split") == [0, 0]


@pytest.mark.parametrize(
    "stored", [name for name in NAMES if (RELEASES / name / "split").exists()], indirect=True
)
def test_installers_are_kept_from_what_failed_or_is_yanked(rockpack, tmp_path):
    rockpack("reindex", "--from", "failed")
    assert by_uv(tmp_path / "failed", "kernel") is None
    assert by_uv(tmp_path / "failed", "tool") == {"tool": "1.0rc1", "answer": "1.0rc1"}
    records = json.loads((tmp_path / "failed/conda/linux-64/repodata.json").read_text())["packages.conda"]
    assert [each["timestamp"] > 1.7e12 for each in records.values()] == [True, True]
    rockpack("yank", "split==1.0", "--gpu", "gfx90a", "--from", "split")
    assert by_pip(tmp_path / "split", "split[device-gfx90a]") is None
    assert "split-device-gfx1030==1.0" in (tmp_path / "split/index.html").read_text()
    rockpack("pull", "split", "--gpu", "gfx1030", "--from", "split", "--trust", "stored.pub", "--dry-run")


@pytest.mark.parametrize(
    "stored", [name for name in NAMES if (RELEASES / name / "withdrawn").exists()], indirect=True
)
def test_its_policy_and_withdrawals_hold_and_can_end(rockpack, tmp_path):
    channel = tmp_path / "withdrawn/channel"
    assert by_uv(channel, "app") is None
    newer = build_wheel(tmp_path / "newer", "base", version="2.0")
    build_wheel(newer, "tool", version="2.0", extra={f"tool/{number}.py": b"" for number in range(9)})
    assert (
        "has grown" in rockpack("publish", newer, "--to", channel, *SIGNED, env=PASSPHRASE, status=5).stdout
    )
    assert by_uv(channel, "app") == {"app": "1.0", "base": "2.0"}
    assert "base-1.0" not in (channel / "simple/base/index.html").read_text()
    assert json.loads((channel / "catalog.json").read_text())["acl"] == "public-read"


@pytest.mark.parametrize(
    "stored", [name for name in NAMES if (RELEASES / name / "debug").exists()], indirect=True
)
def test_its_archive_is_promoted_with_its_debug_information(rockpack, tmp_path):
    words = ["tool==1.0", "--from", "debug/channel", "--to", "next", "--trust", "stored.pub", *SIGNED]
    rockpack("promote", *words, env=PASSPHRASE)
    (debug,) = tmp_path.glob("next/debuginfod/buildid/*/debuginfo")
    assert '("main")' in run("llvm-dwarfdump-19", debug).stdout


def test_the_channel_can_be_listed_compared_and_pruned(rockpack, tmp_path):
    releases = json.loads(rockpack("list", "--from", "stored", "--json").stdout)["releases"]
    assert [(each["name"], each["verdicts"]) for each in releases if each["published"]] == [
        ("answer", {"none": "passed"}),
        ("kernel", {"gfx90a": "passed"}),
        ("tool", {"none": "passed"}),
    ]
    for name in ["tool", "answer"]:
        build_wheel(tmp_path / "new", name, version="2.0rc1")
    assert "tool-1.0rc1" in rockpack("diff", "previous", "new", "--from", "stored").stdout
    rockpack(
        "promote", "1.0rc1", "--version", "1.0", "--from", "stored", "--to", "stored", *SIGNED, env=PASSPHRASE
    )
    assert "pruned 4 packages" in rockpack("prune", "--from", "stored", "--older-than", "0s").stdout
    files = folder_files(tmp_path / "channel")
    assert len(audit(files)["catalog/tool.json"]) == 2
    assert b"tool==1.0" in files["index.html"] and b"kernel" not in files["index.html"]


@pytest.mark.parametrize(
    "stored", [name for name in NAMES if (RELEASES / name / "pruned").exists()], indirect=True
)
def test_a_pruned_name_stays_taken(rockpack, tmp_path):
    other = build_wheel(tmp_path / "other", "app", version=night(0), extra={"app/more.py": b""})
    words = ["publish", other, "--to", "pruned/channel", "--dry-run"]
    assert "then pruned" in rockpack(*words, status=1).stderr


@pytest.mark.parametrize(
    "stored", [name for name in NAMES if (RELEASES / name / "pruned").exists()], indirect=True
)
def test_old_shards_keep_their_dates(rockpack, tmp_path):
    page = tmp_path / "pruned/channel/pruned/shards.json"
    before = json.loads(page.read_text())["since"]
    newer = build_wheel(tmp_path / "newer", "app", "--format", "conda", version=night(2))
    rockpack("publish", newer, "--to", "pruned/channel", *SIGNED, env=PASSPHRASE)
    rockpack("prune", "--from", "pruned/channel", "--keep", "1")
    assert before.items() < json.loads(page.read_text())["since"].items()
