"""The index of a channel, and new versions of what it holds."""

import json

import pytest

from kit.clients import environment, micromamba_install
from kit.conda import extract, greet_prefix, records, write_config, write_files
from kit.programs import run
from kit.wheels import write_wheel


@pytest.fixture
def publish(rockpack, tmp_path):
    rockpack("keygen", "release")

    def build_and_publish(*packages, version="1.0", status=0):
        write_files(tmp_path, {"data/share/a.txt": "a"})
        write_config(tmp_path, *(packages or [{"name": "data", "files": {"data/": "."}}]), version=version)
        rockpack("build", "-o", f"dist-{version}")
        return rockpack(
            "publish", f"dist-{version}", "--to", tmp_path / "channel", "--key", "release.key", status=status
        )

    return build_and_publish


def page(channel, subdir):
    """repodata.json, which its compressed twin must equal."""
    plain = channel / "conda" / subdir / "repodata.json"
    assert run(environment("clients") / "bin/zstd", "-dc", f"{plain}.zst").stdout == plain.read_text()
    return json.loads(plain.read_text())


def test_a_yank_hides_a_version_even_if_it_is_published_again(publish, rockpack, tmp_path):
    channel = tmp_path / "channel"
    publish(version="1.0")
    publish(version="2.0")
    rockpack("yank", "data==2.0", "--from", channel)
    publish(version="2.0")
    assert page(channel, "linux-64")["packages.conda"] == {}
    assert page(channel, "noarch")["removed"] == ["data-2.0-0.conda"]
    assert (channel / "conda/noarch/data-2.0-0.conda").exists()
    prefix = micromamba_install(tmp_path / "env", channel / "conda", "data", conda_forge=False)
    assert [path.name for path in prefix.glob("conda-meta/*.json")] == ["data-1.0-0.json"]


def test_what_another_indexer_listed_stays(publish, tmp_path):
    theirs = {
        "info": {"base_url": "x"},
        "repodata_version": 2,
        "packages": {"old-1-0.tar.bz2": {"name": "old"}},
    }
    write_files(tmp_path, {"channel/conda/noarch/repodata.json": json.dumps(theirs)})
    publish()
    merged = page(tmp_path / "channel", "noarch")
    assert (merged["packages"], merged["repodata_version"], merged["info"]["base_url"]) == (
        theirs["packages"],
        2,
        "x",
    )
    assert list(merged["packages.conda"]) == ["data-1.0-0.conda"]


@pytest.mark.parametrize("name", ["repodata.json", "repodata.json.zst"])
def test_a_corrupt_index_is_not_replaced(publish, tmp_path, name):
    write_files(tmp_path, {f"channel/conda/noarch/{name}": '{"packages": {'})
    assert f"conda/noarch/{name} is corrupt" in publish(status=1).stderr
    assert (tmp_path / "channel/conda/noarch" / name).read_text() == '{"packages": {'


def test_an_empty_index_counts_as_one_with_no_packages(publish, tmp_path):
    write_files(tmp_path, {f"channel/conda/noarch/repodata.json{suffix}": "" for suffix in ["", ".zst"]})
    publish()
    assert list(page(tmp_path / "channel", "noarch")["packages.conda"]) == ["data-1.0-0.conda"]


def promote(rockpack, tmp_path, name):
    channels = ["--from", tmp_path / "channel", "--to", tmp_path / "final"]
    rockpack(
        "promote",
        f"{name}==1.0rc1",
        *channels,
        "--version",
        "1.0",
        "--key",
        "release.key",
        "--trust",
        "release.pub",
    )
    return tmp_path / "final/conda"


def test_a_new_version_changes_pins_and_no_native_file(publish, rockpack, tmp_path):
    prefix = greet_prefix(tmp_path)
    write_files(prefix, {"lib/version.txt": f"1.0rc1 in {prefix}"})
    publish(
        {"name": "libgreet", "files": {"prefix/": "."}, "omit": ["bin/*"], "version_files": ["lib/*"]},
        {"name": "greet", "files": {"prefix/bin/": "bin"}, "runtime": "depend"},
        version="1.0rc1",
    )
    final = promote(rockpack, tmp_path, "greet")
    assert "libgreet ==1.0 0" in records(final)["greet-1.0-0.conda"]["depends"]
    before = extract(tmp_path / "channel/conda/linux-64/libgreet-1.0rc1-0.conda", tmp_path / "before")
    after = extract(final / "linux-64/libgreet-1.0-0.conda", tmp_path / "after")
    assert (before / "lib/libgreet.so").read_bytes() == (after / "lib/libgreet.so").read_bytes()
    assert json.loads((after / "info/run_exports.json").read_text()) == {
        "weak": ["libgreet >=1.0,<1.1.0dev0"]
    }
    installed = micromamba_install(tmp_path / "env", final, "greet", conda_forge=False)
    assert run(installed / "bin/greet").stdout == "7\n"
    assert (installed / "lib/version.txt").read_text() == f"1.0 in {installed}"


def test_a_new_version_reaches_pythons_metadata(publish, rockpack, tmp_path):
    wheel = write_wheel(
        tmp_path, "pkg", None, {"pkg/version.py": b"text = '1.0rc1'"}, "1.0rc1", "py3-none-any"
    )
    publish({"wheel": str(wheel), "version_files": ["pkg/version.py"]}, version="1.0rc1")
    site = (
        extract(promote(rockpack, tmp_path, "pkg") / "noarch/pkg-1.0-py_0.conda", tmp_path / "after")
        / "site-packages"
    )
    assert sorted(path.name for path in site.iterdir()) == ["pkg", "pkg-1.0.dist-info"]
    assert "Version: 1.0\n" in (site / "pkg-1.0.dist-info/METADATA").read_text()
    assert "rc1" not in (site / "pkg-1.0.dist-info/RECORD").read_text()
    assert (site / "pkg/version.py").read_text() == "text = '1.0'"
