import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from kit.clients import micromamba_install, pip_install, uv_install
from kit.programs import only, run
from kit.releases import (
    NIGHTLY,
    amend,
    as_hip,
    audit,
    build_wheel,
    cosign_verify,
    folder_files,
    records,
)

WAIVE = ["--waive", "gfx90a,gfx942=no GPU here"]


def test_real_clients_install_a_local_version_from_the_bucket(publish, dist, bucket, trust, tmp_path):
    report = json.loads(publish(dist, "--to", bucket.s3(), "--json", env=bucket.env()).stdout)
    index = ["--index-url", bucket.http() + "/simple/"]
    pip_install(tmp_path / "pip", *index, f"tool=={NIGHTLY}")
    uv_install(tmp_path / "uv", *index, f"tool=={NIGHTLY}")
    conda_spec = "tool==" + NIGHTLY.replace(".dev", "dev")
    micromamba_install(tmp_path / "mamba", bucket.http() + "/conda", conda_spec, conda_forge=False)
    for prefix in ["pip", "uv", "mamba"]:
        assert run(tmp_path / prefix / "bin/tool").stdout == "42\n"

    files = bucket.files()
    assert files["simple/tool/"] == files["simple/tool/index.html"]
    assert b"%2Bgab23b96" in files["simple/tool/"]
    assert {"conda/noarch/repodata.json", "conda/noarch/repodata.json.zst"} <= audit(files).keys()
    for package in report["packages"]:
        if package["name"] == "tool":
            for url, name in [(package["url"], "file"), (package["signature_url"], "file.sigstore.json")]:
                (tmp_path / name).write_bytes(files[url.removeprefix(bucket.s3() + "/")])
            cosign_verify(tmp_path / "file", trust)


def test_the_default_channel_is_a_folder_that_clients_read(publish, dist, tmp_path):
    assert f"published 4 packages to {tmp_path}/channel" in publish(dist).stdout
    channel = tmp_path / "channel"
    audit(folder_files(channel))
    uv_install(tmp_path / "uv", "--index-url", (channel / "simple").as_uri(), f"tool=={NIGHTLY}")
    micromamba_install(tmp_path / "mamba", channel / "conda", "tool", conda_forge=False)
    assert run(tmp_path / "uv/bin/tool").stdout == run(tmp_path / "mamba/bin/tool").stdout == "42\n"


def test_a_dry_run_needs_no_key_and_writes_nothing(rockpack, dist, tmp_path):
    before = folder_files(tmp_path)
    assert "would publish 4 packages" in rockpack("publish", dist, "--dry-run").stdout
    assert folder_files(tmp_path) == before


@pytest.fixture(scope="module")
def eight_dists(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eight")
    return [
        build_wheel(folder / str(n), "same", "--format", "wheel,conda", version=f"1.{n}") for n in range(8)
    ]


def test_eight_publishers_at_once_lose_nothing(publish, eight_dists, place, bucket):
    address, files = place
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda dist: publish(dist, "--to", address, env=bucket.env()), eight_dists))
    counts = {page: len(listed) for page, listed in audit(files()).items()}
    pages = ["simple/same/index.html", "conda/noarch/repodata.json", "conda/noarch/repodata.json.zst"]
    assert [counts[page] for page in pages] == [8, 8, 8]
    assert counts.get("simple/same/", 8) == 8
    assert counts["catalog/same.json"] == 16


def test_of_two_racing_builds_of_one_version_exactly_one_wins(publish, place, bucket, tmp_path):
    address, files = place
    dists = [build_wheel(tmp_path / name, "same", extra={f"same/{name}.py": b""}) for name in "ab"]
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda d: publish(d, "--to", address, env=bucket.env(), status=None), dists))
    assert sorted(result.returncode for result in results) == [0, 1]
    assert len(audit(files())["simple/same/index.html"]) == 1


def test_the_same_bytes_are_a_no_op_and_other_bytes_an_error(rockpack, publish, place, bucket, tmp_path):
    address, files = place
    first = build_wheel(tmp_path / "first", "same")
    publish(first, "--to", address, env=bucket.env())
    before = files()
    assert "1 already there" in publish(first, "--to", address, env=bucket.env()).stdout
    rockpack("keygen", "other")
    again = rockpack("publish", first, "--to", address, "--key", "other.key", env=bucket.env())
    assert "signed earlier with another key" in again.stderr

    second = build_wheel(tmp_path / "second", "same", extra={"same/more.py": b""})
    build_wheel(second, "innocent")
    errors = publish(second, "--to", address, env=bucket.env(), status=1).stderr
    assert "already published, with other bytes" in errors and "new version" in errors
    assert files() == before


def test_a_file_that_another_tool_uploaded_is_compared_by_its_bytes(publish, bucket, tmp_path):
    wheel = only(build_wheel(tmp_path / "dist", "same"), "*.whl")
    for prefix, data, status in [("equal", wheel.read_bytes(), 0), ("other", b"other", 1)]:
        bucket.server.must("PUT", f"{bucket.name}/{prefix}/simple/same/{wheel.name}", body=data)
        publish("dist", "--to", bucket.s3(prefix), env=bucket.env(), status=status)
        assert bucket.files(prefix)[f"simple/same/{wheel.name}"] == data


def test_files_go_first_in_order_and_no_other_package_is_read(publish, dist, bucket, proxy, tmp_path):
    earlier = build_wheel(tmp_path / "earlier", "tool", "--format", "wheel,conda")
    publish(earlier, "--to", bucket.s3(), env=bucket.env())
    publish(dist, "--to", bucket.s3(), env=bucket.env(proxy))
    packages = (".whl", ".conda")
    assert [each for each in proxy.requests if each.method == "GET" and each.target.endswith(packages)] == []
    writes = [each for each in proxy.requests if each.method == "PUT"]
    assert all({"If-Match", "If-None-Match", "x-amz-copy-source"} & set(each.headers) for each in writes)
    names = [each.target.rsplit("/", 1)[1] for each in writes if "partNumber" not in each.target]
    names = [name for name in names if name != ".rockpack.probe"]
    assert len(writes) - len(names) == 2 + 2, "two test the server's conditions, and two make twins"
    assert all(name.endswith((*packages, ".sigstore.json")) for name in names[:8])
    for suffix in packages:
        assert [name.split("-")[0] for name in names if name.endswith(suffix)] == ["answer", "tool"]


def gpu_build(dist, gpu, **fields):
    return as_hip(build_wheel(dist, "same", extra={f"same/{gpu}.py": b""}), gpu, **fields)


def test_builds_for_different_gpus_may_not_share_a_path(publish, tmp_path):
    one, other = gpu_build(tmp_path / "both/one", "gfx90a"), gpu_build(tmp_path / "both/other", "gfx942")
    assert "--each-gpu" in publish("both", *WAIVE, status=1).stderr
    assert not (tmp_path / "channel").exists()
    publish(one, *WAIVE)
    assert "the builds for gfx90a and for gfx942" in publish(other, *WAIVE, status=1).stderr


def test_each_gpu_builds_get_a_channel_each(publish, tmp_path):
    for gpu in ["gfx90a", "gfx942"]:
        gpu_build(tmp_path / "dist" / gpu, gpu, gpu_folder=gpu)
    publish("dist", *WAIVE)
    uv_install(tmp_path / "env", "--index-url", (tmp_path / "channel/gfx942/simple").as_uri(), "same")
    assert only(tmp_path / "env", "lib/*/site-packages/same/gfx*.py").name == "gfx942.py"


def test_yank_withdraws_a_release_and_deletes_nothing(rockpack, publish, eight_dists, bucket, tmp_path):
    for dist in eight_dists[:2]:
        publish(dist, "--to", bucket.s3(), env=bucket.env())
    before = bucket.files()
    yank = ["yank", "Same==1.1", "--from", bucket.s3(), "--reason", 'it "leaks" <b>']
    assert "would yank" in rockpack(*yank, "--dry-run", env=bucket.env()).stdout
    assert bucket.files() == before
    assert len(json.loads(rockpack(*yank, "--json", env=bucket.env()).stdout)["packages"]) == 2
    assert "stays so" in publish(eight_dists[1], "--to", bucket.s3(), env=bucket.env()).stderr

    after = bucket.files()
    assert all(after[key] == before[key] for key in before if ".whl" in key or ".conda" in key)
    for page in ["conda/noarch/repodata.json", "conda/noarch/repodata.json.zst"]:
        assert ["same-1.0" in path for path in audit(after)[page]] == [True]
    for install in [pip_install, uv_install]:
        env = install(tmp_path / install.__name__, "--index-url", bucket.http() + "/simple", "same").parents[
            1
        ]
        assert only(env, "lib/*/site-packages/same-*").name == "same-1.0.dist-info"


def test_yank_takes_a_whole_version_or_one_gpu(rockpack, publish, dist, tmp_path):
    for gpu in ["gfx90a", "gfx942"]:
        gpu_build(tmp_path / "each" / gpu, gpu, gpu_folder=gpu)
    publish("each", *WAIVE)
    publish(dist)
    assert rockpack("yank", NIGHTLY, "--from", "channel").stdout.count("yanked") == 4
    rockpack("yank", "1.0", "--gpu", "mi300x", "--from", "channel")
    yanked = [
        page for page in (tmp_path / "channel").glob("*/simple/same/index.html") if "yank" in page.read_text()
    ]
    assert [page.parts[-4] for page in yanked] == ["gfx942"]
    assert "it has 1.0" in rockpack("yank", "same==2", "--from", "channel", status=1).stderr
    assert "NAME==VERSION" in rockpack("yank", "same", "--from", "channel", status=2).stderr


def test_places_that_cannot_be_channels_are_explained(publish, dist, bucket, tmp_path):
    (tmp_path / "file").touch()
    for address, message in {
        "file/below": "is a file",
        bucket.http(): "can only be read",
        "gs://bucket": "no channels at gs://",
        "s3:/bucket": "begin it with s3://",
        "s3://": "s3://BUCKET",
        "": "needs a value",
    }.items():
        assert message in publish(dist, "--to", address, env=bucket.env(), status=2).stderr


def test_a_missing_plugin_or_a_damaged_catalog_loses_nothing(publish, dist, tmp_path):
    unknown = shutil.copytree(dist, tmp_path / "unknown")
    amend(unknown, "tool", format="rpm")
    assert "rpm" in publish(unknown, status=2).stderr
    assert not (tmp_path / "channel").exists()

    page = tmp_path / "channel/catalog/tool.json"
    page.parent.mkdir(parents=True)
    page.write_text('{"kind": "rockpack-catalog-page", "schema": 2, "files": []}')
    assert "schema 2" in publish(dist, status=1).stderr
    assert json.loads(page.read_text())["schema"] == 2
    page.unlink()
    publish(dist)
    assert len(audit(folder_files(tmp_path / "channel"))["catalog/tool.json"]) == len(records(dist, "tool"))
