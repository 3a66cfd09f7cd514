"""A failure counts wherever in the dist a merge has left it."""

import shutil

import pytest

from kit.pair import GPU, TEST
from kit.programs import only


@pytest.fixture
def failed(pair):
    """Another runner's copy of the dist, in which `app` has also failed."""
    other = shutil.copytree(pair.folder / "dist", pair.folder / "other")
    shutil.rmtree(other / "evidence")
    pair.verify(only(other, "app-*.whl"), computes=False, status=3)
    return other


@pytest.mark.parametrize("place", ["evidence", "evidence/evidence", ".", "runs/7/evidence", ".download/a"])
def test_at_any_depth(pair, failed, place):
    shutil.copytree(failed / "evidence", pair.folder / "dist" / place, dirs_exist_ok=True)
    assert pair.rows()["app"]["verdict"] == "failed"
    assert '"failed"' in pair.rockpack("inspect", "dist", "--json").stdout
    pair.publish(status=5)
    assert not pair.live()


@pytest.mark.parametrize("name", ["{} (1).json", "{}.json.~1~", "renamed.json"])
def test_under_the_name_of_a_copy(pair, failed, name):
    file = only(failed, "evidence/*.json")
    shutil.copy(file, pair.folder / "dist/evidence" / name.format(file.stem))
    assert pair.rows()["app"]["verdict"] == "failed"


def test_behind_a_link_and_beside_a_loop(pair, failed):
    (pair.folder / "dist/evidence/loop").symlink_to("..")
    assert pair.rows()["app"]["verdict"] == "passed"
    (pair.folder / "dist/evidence/runner").symlink_to(failed / "evidence")
    assert pair.rows()["app"]["verdict"] == "failed"


def test_in_whole_dists_that_lie_side_by_side(pair, failed):
    good = (pair.folder / "dist").rename(pair.folder / "good")
    for number, dist in enumerate([good, failed]):
        shutil.copytree(dist, pair.folder / f"dist/run{number}")
    pair.publish(status=5)
    assert not pair.live()


def test_in_another_gpus_folder(pair, failed):
    pair.configure(TEST, gpus=["sm_75", GPU], each_gpu=True)
    shutil.rmtree(pair.folder / "dist")
    pair.build()
    pair.verify()
    shutil.copytree(failed / "evidence", pair.folder / "dist/sm_75/evidence", dirs_exist_ok=True)
    pair.publish(status=5)
    assert not pair.live()


def test_one_that_cannot_be_read_holds_the_package(pair, failed):
    file = only(failed, "evidence/*.json")
    (pair.folder / "dist/nested").mkdir()
    (pair.folder / "dist/nested" / file.name).write_bytes(file.read_bytes()[:40])
    row = pair.rows()["app"]
    assert row["verdict"] == "held" and file.name in row["reason"]


def test_the_output_of_verify_may_lie_in_the_dist(pair):
    (pair.folder / "dist/report.json").write_text(pair.verify().stdout)
    pair.publish()
