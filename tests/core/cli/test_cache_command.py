import json
import random
import subprocess
import time

import pytest

from kit.programs import ROCKPACK, only

BUILD = ["build", "--verify", "static"]


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home"))
    data = tmp_path / "prefix/share/sample"
    data.mkdir(parents=True)
    for seed, size in enumerate((300_000, 12_000_000)):
        (data / str(seed)).write_text(random.Random(seed).randbytes(size // 2).hex())
    (tmp_path / "rockpack.yaml").write_text(
        'schema: 1\nversion: "1.0"\npackages:\n  - name: sample\n    files: {prefix/: .}\n'
    )


def usage(rockpack, *options):
    return json.loads(rockpack("cache", "--json", *options).stdout)


def wheel_in(dist):
    return only(dist, "*.whl").read_bytes()


def test_shows_and_clears_the_cache_under_xdg_cache_home(rockpack, tmp_path):
    rockpack(*BUILD, "--no-cache")
    assert usage(rockpack) == {"folder": str(tmp_path / "home/rockpack"), "entries": 0, "bytes": 0}
    rockpack(*BUILD)
    filled = usage(rockpack)
    assert filled["entries"] == 2
    assert filled["bytes"] == sum(
        path.stat().st_size for path in (tmp_path / "home").rglob("*") if path.is_file()
    )
    assert "2 entries" in rockpack("cache").stdout
    cleared = usage(rockpack, "clear")
    assert (cleared["entries"], cleared["removed"]["bytes"]) == (0, filled["bytes"])
    assert "show or clear" in rockpack("cache", "purge", status=2).stderr


def test_cache_dir_and_the_configs_limit(rockpack, tmp_path):
    with open(tmp_path / "rockpack.yaml", "a") as config:
        config.write("cache_limit: 1MB\n")
    rockpack(*BUILD, "--cache-dir", "own")
    assert usage(rockpack, "--cache-dir", "own")["entries"] == 1
    assert usage(rockpack)["entries"] == 0


def test_concurrent_builds_share_a_cache_that_is_being_cleared(rockpack, tmp_path):
    rockpack(*BUILD, "--no-cache", "-o", "plain")
    builds = [subprocess.Popen([ROCKPACK, *BUILD, "-o", f"dist{i}"], cwd=tmp_path) for i in range(4)]
    rockpack("cache", "clear")
    assert [build.wait() for build in builds] == [0] * 4
    rockpack(*BUILD, "-o", "dist4")
    assert {wheel_in(tmp_path / f"dist{i}") for i in range(5)} == {wheel_in(tmp_path / "plain")}


def test_a_build_killed_while_it_fills_the_cache_spoils_nothing(rockpack, tmp_path):
    rockpack(*BUILD, "--no-cache", "-o", "plain")
    (tmp_path / "prefix/share/sample/0").rename(tmp_path / "aside")

    def drafts():
        return list(tmp_path.glob("home/rockpack/*/.*.part"))

    build = subprocess.Popen([ROCKPACK, *BUILD, "--jobs", "1", "--compression", "best"], cwd=tmp_path)
    while not drafts() and build.poll() is None:
        time.sleep(0.002)
    build.kill()
    build.wait()
    assert drafts() and usage(rockpack)["entries"] == 0

    (tmp_path / "aside").rename(tmp_path / "prefix/share/sample/0")
    for dist in ("cold", "warm"):
        rockpack(*BUILD, "-o", dist)
        assert wheel_in(tmp_path / dist) == wheel_in(tmp_path / "plain")
    rockpack("cache", "clear")
    assert not drafts()
