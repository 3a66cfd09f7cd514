"""A package fails after it has been published."""

import json
import shlex
import shutil

import pytest

from kit.pair import GPU, TEST, WRONG
from kit.programs import only
from kit.releases import audit, bundle_of, folder_files


@pytest.fixture
def late(pair):
    """`app` is live, and has failed since. The channel does not know yet."""
    pair.publish()
    pair.verify(only(pair.folder, "dist/app-*.whl"), computes=False, status=3)
    return pair


@pytest.fixture
def pull(pair, trust):
    def pull(source="staging", **options):
        words = ["--from", source, "--trust", trust, "--gpu", GPU, "--dry-run"]
        return pair.rockpack("pull", "app", *words, **options)

    return pull


def test_publish_says_that_it_is_live_and_how_to_yank_it(late, pull):
    result = late.publish("--json", status=5)
    assert "is already live, and has failed" in result.stderr
    assert [each["name"] for each in json.loads(result.stdout)["packages"] if each["live_with_failure"]] == [
        "app"
    ]
    late.rockpack(*shlex.split(result.stderr.split("`rockpack ")[1].split("`")[0]))
    assert "yanked" in pull(status=1).stderr
    assert "already live" not in late.publish(status=5).stderr


def test_promote_and_pull_see_it_with_the_dist_gone(late, pull):
    before = folder_files(late.folder / "staging")
    late.publish(status=5)
    after = folder_files(late.folder / "staging")
    audit(after)
    assert {name for name in before if before[name] != after[name]} == {
        "catalog/app.json",
        "simple/app/index.html",
        "index.html",
    }
    shutil.rmtree(late.folder / "dist")
    assert "failed after it was published" in pull(status=1).stderr
    for words in [[], ["--waive", f"{GPU}=no matter"], ["--version", "1.1"]]:
        assert "failed" in late.promote(*words, status=5).stdout
    assert not late.live("release")


def test_a_failure_of_a_sibling_stops_the_pull(pair, pull):
    pair.configure(TEST, {"name": "own", "run": "true", "needs": "gpu", "packages": "work"})
    pair.verify()
    pair.publish()
    pair.verify(only(pair.folder, "dist/work-*.whl"), computes=False, status=3)
    pair.publish(status=5)
    assert "needs work, which failed after it was published" in pull(status=1).stderr


def test_a_dry_run_tells_and_records_nothing(late):
    before = folder_files(late.folder / "staging")
    assert "a dry run does not record" in late.publish("--dry-run", status=5).stderr
    assert folder_files(late.folder / "staging") == before


def test_another_copy_of_the_dist_does_not_clear_it(late, shared_pair, pull):
    late.publish(status=5)
    shutil.rmtree(late.folder / "dist")
    shutil.copytree(shared_pair / "dist", late.folder / "dist")
    late.publish(status=5)
    pull(status=1)


def test_a_later_pass_supersedes_it(late, pull):
    late.publish(status=5)
    late.verify()
    supersede = ["--supersede", f"{GPU}=a loose cable"]
    late.publish(*supersede)
    pull()
    late.promote(status=5)
    late.promote(*supersede)


def test_a_failure_with_a_sibling_that_is_not_live_is_no_news(pair, pull):
    pair.publish()
    pair.build(WRONG)
    pair.verify(status=3)
    assert "already live" not in pair.publish(status=5).stderr
    pull()
    pair.promote()


def test_it_reaches_a_release_that_was_given_a_new_version(pair, pull):
    pair.publish()
    pair.promote("--version", "1.1")
    pair.verify(only(pair.folder, "dist/app-*.whl"), computes=False, status=3)
    assert "already live" in pair.promote("--version", "1.1", "--evidence", "dist", status=5).stderr
    assert "failed after it was published" in pull("release", status=1).stderr


def test_a_report_cannot_be_lost_or_stand_for_the_statement(late, pull):
    late.publish(status=5)
    report = only(late.folder, "staging/simple/app/*.failure.sigstore.json")
    kept = report.rename(late.folder / "kept")
    assert "failure report" in pull(status=3).stderr
    shutil.copy(kept, bundle_of(late.live()["app"]))
    pull(status=3)


def test_in_a_bucket(pair, pull, bucket):
    env = bucket.env()
    pair.configure(TEST)
    config = json.loads((pair.folder / "rockpack.yaml").read_text())
    config["channels"]["staging"]["url"] = bucket.s3()
    (pair.folder / "rockpack.yaml").write_text(json.dumps(config))
    pair.publish(env=env)
    pull(bucket.http())
    pair.verify(computes=False, status=3)
    assert f"--from {bucket.s3()}" in pair.publish(env=env, status=5).stderr
    assert "failed after it was published" in pull(bucket.http(), status=1).stderr
    pair.promote(env=env, status=5)
