"""A channel that another tool has copied between a folder and a bucket."""

from pathlib import Path

import pytest

from kit.amazon import as_amazons_front
from kit.clients import client, micromamba_install, uv_install
from kit.programs import run
from kit.releases import NIGHTLY, audit, folder_files, night


@pytest.fixture
def copy(bucket, tmp_path):
    """Takes `remote` for the channel in the bucket."""

    def copy(source, target, *flags):
        settings = {
            "RCLONE_CONFIG": tmp_path / "rclone.conf",
            "RCLONE_S3_PROVIDER": "Minio",
            "RCLONE_S3_ENDPOINT": bucket.server.endpoint,
            "RCLONE_S3_ACCESS_KEY_ID": bucket.env()["AWS_ACCESS_KEY_ID"],
            "RCLONE_S3_SECRET_ACCESS_KEY": bucket.env()["AWS_SECRET_ACCESS_KEY"],
        }
        places = [f":s3:{bucket.name}/nightly" if each == "remote" else each for each in (source, target)]
        run(client("rclone"), "copy", *places, *flags, env=settings, cwd=tmp_path)

    return copy


def assert_installs(url, tmp_path):
    uv_install(tmp_path / "uv", "--index-url", url + "/simple", f"tool=={NIGHTLY}")
    micromamba_install(tmp_path / "mamba", url + "/conda", "tool", conda_forge=False)
    assert run(tmp_path / "uv/bin/tool").stdout == run(tmp_path / "mamba/bin/tool").stdout == "42\n"


@pytest.mark.parametrize("command", ["reindex", "publish"])
def test_a_folder_that_is_copied_to_a_bucket_works_and_takes_more(
    rockpack, publish, copy, dist, nights, bucket, proxy, tmp_path, command
):
    for each in [dist, *nights[:2]]:
        publish(each)
    rockpack("yank", night(1), "--from", "channel")
    copy("channel", "remote")
    if command == "reindex":
        assert "indexed 8 packages" in rockpack("reindex", "--from", bucket.s3(), env=bucket.env()).stdout
    else:
        publish(nights[2], "--to", bucket.s3(), env=bucket.env())
    proxy.answer = as_amazons_front
    assert_installs(f"{proxy.endpoint}/{bucket.name}/nightly", tmp_path)

    publish(nights[2], "--to", bucket.s3(), env=bucket.env())
    files = bucket.files()
    assert len(audit(files)["simple/app/"]) == 3 and files["simple/app/"].count(b"data-yanked") == 1
    assert files["simple/"] == files["simple/index.html"] and b"file:" not in files["index.html"]


def test_a_second_copy_brings_its_yanks(rockpack, publish, copy, nights, bucket):
    publish(nights[0])
    for words in [["list"], ["yank", night(0)]]:
        rockpack(*words, "--from", "channel")
        copy("channel", "remote")
        rockpack("reindex", "--from", bucket.s3(), env=bucket.env())
        assert (b"data-yanked" in bucket.files()["simple/app/"]) == (words[0] == "yank")


def test_a_second_copy_takes_out_what_was_yanked_and_pruned(rockpack, publish, copy, nights, bucket):
    def copy_and_reindex():
        copy("channel", "remote")
        rockpack("reindex", "--from", bucket.s3(), env=bucket.env())
        return bucket.files()

    publish(nights[0])
    publish(nights[1])
    first = copy_and_reindex()
    rockpack("yank", night(0), "--from", "channel")
    rockpack("prune", "--keep", "1", "--from", "channel")
    second = copy_and_reindex()
    assert [Path(each).name.split("-")[1] for each in audit(second)["simple/app/"]] == [night(1)]
    shards = "conda/noarch/repodata_shards.msgpack.zst"
    assert second[shards] != first[shards]


def test_a_bucket_that_is_copied_to_a_folder_works_and_takes_more(
    publish, copy, dist, nights, bucket, channel, tmp_path
):
    for each in [dist, nights[0]]:
        publish(each, "--to", bucket.s3(), env=bucket.env())
    copy("remote", "channel", "--exclude", "{{.*/$}}")
    assert_installs(channel.as_uri(), tmp_path)
    publish(nights[1])
    assert len(audit(folder_files(channel))["simple/app/index.html"]) == 2
    copy("channel", "remote")
    publish(nights[2], "--to", bucket.s3(), env=bucket.env())
    assert len(audit(bucket.files())["simple/app/"]) == 3


def test_reindex_makes_no_channel_and_changes_none_that_is_right(rockpack, publish, dist, channel):
    assert "there is no channel" in rockpack("reindex", "--from", "channel", status=1).stderr
    assert not channel.exists()
    publish(dist)
    before = folder_files(channel)
    rockpack("reindex", "--from", "channel")
    assert folder_files(channel) == before
