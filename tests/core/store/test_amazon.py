"""Where Amazon, its readers and other servers differ from MinIO."""

import base64
import hashlib
import json
import shutil
import time

import pytest

from kit import fault_proxy as faults
from kit.amazon import as_amazons_front
from kit.clients import client, conda_install, micromamba_install, pip_install, pixi_install, uv_install
from kit.minio import ACCESS_KEY, SECRET_KEY
from kit.programs import only, run
from kit.releases import NIGHTLY, Bucket, amend, audit, build_three_part_wheel, build_wheel, night
from kit.store import SOURCE

IN_CONDA = NIGHTLY.replace(".dev", "dev")
INSTALLERS = {
    "pip": lambda prefix, url: pip_install(
        prefix, "--index-url", url + "/simple", f"tool=={NIGHTLY}"
    ).parents[1],
    "uv": lambda prefix, url: uv_install(prefix, "--index-url", url + "/simple", f"tool=={NIGHTLY}").parents[
        1
    ],
    "micromamba": lambda prefix, url: micromamba_install(
        prefix, url + "/conda", f"tool=={IN_CONDA}", conda_forge=False
    ),
    "conda": lambda prefix, url: conda_install(prefix, url + "/conda", f"tool=={IN_CONDA}"),
    "pixi": lambda prefix, url: pixi_install(prefix, url + "/conda", "tool", f"=={IN_CONDA}"),
}


@pytest.fixture
def front(bucket, proxy):
    proxy.answer = as_amazons_front
    return f"{proxy.endpoint}/{bucket.name}/nightly"


@pytest.mark.parametrize("installer", INSTALLERS)
def test_a_version_with_a_plus_installs_through_amazons_front(
    publish, dist, bucket, front, tmp_path, installer
):
    publish(dist, "--to", bucket.s3(), env=bucket.env())
    assert run(INSTALLERS[installer](tmp_path / "env", front) / "bin/tool").stdout == "42\n"


@pytest.mark.full
@pytest.mark.parametrize("folder", ["gfx90a-xnack+", "gfx90a-xnack%2B"])
@pytest.mark.parametrize("installer", INSTALLERS)
def test_so_does_a_gpu_folder_with_a_plus(publish, dist, bucket, front, tmp_path, installer, folder):
    each = shutil.copytree(dist, tmp_path / "each/gfx90a-xnack+").parent
    amend(each, gpus=["gfx90a:xnack+"], gpu_folder="gfx90a-xnack+")
    publish(each, "--to", bucket.s3(), env=bucket.env())
    assert run(INSTALLERS[installer](tmp_path / "env", f"{front}/{folder}") / "bin/tool").stdout == "42\n"


def test_our_own_readers_get_through_it(rockpack, publish, dist, bucket, front, trust, tmp_path):
    publish(dist, "--to", bucket.s3(), env=bucket.env())
    rockpack("pull", "tool", "--from", front, "--trust", trust, "--format", "conda", "--into", "pulled")
    assert run(tmp_path / "pulled/bin/tool").stdout == "42\n"
    assert NIGHTLY in rockpack("list", "--from", front).stdout


def install_after_a_yank(rockpack, bucket, url, installer, folder):
    shutil.rmtree(INSTALLERS[installer](folder, url))
    (folder / "pixi.lock").unlink(missing_ok=True)
    time.sleep(1.1)  # MinIO goes by If-Modified-Since, which has whole seconds.
    rockpack("yank", f"tool=={NIGHTLY}", "--from", bucket.s3(), env=bucket.env())
    with pytest.raises(AssertionError, match="tool"):
        INSTALLERS[installer](folder, url)


@pytest.mark.parametrize("installer", [pytest.param("conda", marks=pytest.mark.full), "pixi"])
def test_the_shards_follow_a_yank(rockpack, publish, dist, bucket, front, tmp_path, installer):
    publish(dist, "--to", bucket.s3(), env=bucket.env())
    install_after_a_yank(rockpack, bucket, front, installer, tmp_path / "env")


@pytest.mark.parametrize("installer", ["micromamba", "pixi"])
def test_with_the_manuals_policy_there_are_no_shards_to_go_stale(
    rockpack, publish, dist, bucket, tmp_path, installer
):
    policy = (SOURCE / "docs/reference/s3.md").read_text().split("```json")[1].split("```")[0]
    bucket.server.must("PUT", bucket.name, {"policy": ""}, policy.replace("BUCKET", bucket.name).encode())
    publish(dist, "--to", bucket.s3(), env=bucket.env())
    assert [key for key in bucket.files() if "shards" in key] == []
    install_after_a_yank(rockpack, bucket, bucket.http(), installer, tmp_path / "env")


def test_indexes_have_upload_times(publish, nights, bucket, tmp_path):
    publish(nights[0], "--to", bucket.s3(), env=bucket.env())
    files = bucket.files()
    index = ["--index-url", bucket.http() + "/simple", f"app=={night(0)}", "--exclude-newer"]
    uv_install(tmp_path / "later", *index, "2999-01-01")
    with pytest.raises(AssertionError, match="no version of"):
        uv_install(tmp_path / "earlier", *index, "2020-01-01")
    (record,) = json.loads(files["conda/noarch/repodata.json"])["packages.conda"].values()
    assert record["indexed_timestamp"] > 1.7e12


def test_pixis_cooldown_goes_by_the_upload(publish, dist, bucket, tmp_path):
    publish(dist, "--to", bucket.s3(), env=bucket.env())
    for year, status in [(2020, 1), (2999, 0)]:
        (tmp_path / "pixi.toml").write_text(
            f'[workspace]\nchannels = ["{bucket.http()}/conda"]\nplatforms = ["linux-64"]\n'
            f'exclude-newer = "{year}-01-01"\n[dependencies]\nanswer = "*"\n'
        )
        env = {"PIXI_CACHE_DIR": tmp_path / "cache", "HOME": tmp_path}
        run(client("pixi"), "lock", cwd=tmp_path, env=env, status=status)


def test_moto_takes_a_channel_from_publishing_to_pruning(
    rockpack, publish, key, nights, dist, moto, tmp_path
):
    bucket, other = Bucket(moto, moto.make_bucket()), Bucket(moto, moto.make_bucket())
    for each in [*nights[:3], dist, build_three_part_wheel(tmp_path / "big")]:
        publish(each, "--to", bucket.s3(), env=bucket.env())
    rockpack("yank", night(1), "--from", bucket.s3(), env=bucket.env())
    rockpack("prune", "--keep", "1", "--from", bucket.s3(), env=bucket.env())
    assert len(audit(bucket.files())["catalog/app.json"]) == 2
    for release in ["big==1.0", f"tool=={NIGHTLY}"]:
        rockpack(
            "promote", release, "--from", bucket.s3(), "--to", other.s3(), "--key", key, env=bucket.env()
        )
    assert len(audit(other.files())["catalog/big.json"]) == 1
    assert run(INSTALLERS["pip"](tmp_path / "env", other.http()) / "bin/tool").stdout == "42\n"


def test_every_put_has_the_checksum_that_object_lock_asks_for(publish, dist, bucket, proxy):
    publish(dist, "--to", bucket.s3(), env=bucket.env(proxy))
    puts = [
        each for each in proxy.requests if each.method == "PUT" and "x-amz-copy-source" not in each.headers
    ]
    digests = [base64.b64encode(hashlib.md5(each.body).digest()).decode() for each in puts]
    assert [each.headers["Content-MD5"] for each in puts] == digests != []


def test_each_bucket_is_followed_to_its_own_region(rockpack, publish, key, nights, bucket, proxy):
    other = Bucket(bucket.server, bucket.server.make_bucket())
    regions = {bucket.name: "eu-west-3", other.name: "ap-south-1"}

    def answer(request):
        region = regions[request.target.split("/")[1]]
        if f"/{region}/s3/" in request.headers.get("Authorization", ""):
            return request.forward()
        return faults.Reply(301, headers=(("x-amz-bucket-region", region),))

    proxy.answer = answer
    publish(nights[0], "--to", bucket.s3(), env=bucket.env(proxy))
    rockpack(
        "promote", night(0), "--from", bucket.s3(), "--to", other.s3(), "--key", key, env=bucket.env(proxy)
    )
    assert audit(other.files()) == audit(bucket.files()) != {}


def test_a_profiles_services_section_sets_the_endpoint(publish, nights, bucket, proxy, tmp_path):
    # The profile's own endpoint is on loopback too, so that a fault here reaches no one else.
    (tmp_path / "config").write_text(
        f"[default]\nservices = mine\nendpoint_url = {bucket.server.endpoint}\n"
        f"aws_access_key_id = {ACCESS_KEY}\naws_secret_access_key = {SECRET_KEY}\n"
        f"[services mine]\ns3 =\n  endpoint_url = {proxy.endpoint}\n"
    )
    publish(
        nights[0],
        "--to",
        bucket.s3(),
        env=bucket.env(AWS_ENDPOINT_URL=None, AWS_CONFIG_FILE=tmp_path / "config"),
    )
    assert proxy.requests


@pytest.mark.parametrize(
    "refusal", [(501, "NotImplemented"), (403, "AccessDenied")], ids=["R2", "a VPC endpoint"]
)
def test_promote_works_where_the_server_will_not_copy(rockpack, publish, key, nights, bucket, proxy, refusal):
    publish(nights[0], "--to", bucket.s3(), env=bucket.env())
    proxy.answer = lambda each: (
        faults.s3_error(*refusal) if "x-amz-copy-source-if-match" in each.headers else each.forward()
    )
    rockpack(
        "promote",
        night(0),
        "--from",
        bucket.s3(),
        "--to",
        bucket.s3("next"),
        "--key",
        key,
        env=bucket.env(proxy),
    )
    assert audit(bucket.files("next")) == audit(bucket.files()) != {}
    assert b"<Key>next/" not in bucket.server.must("GET", bucket.name, {"uploads": ""})


def test_a_server_that_minds_quoted_etags_gets_them_bare(publish, nights, bucket, proxy):
    proxy.answer = lambda each: (
        faults.s3_error(412, "PreconditionFailed")
        if '"' in each.headers.get("If-Match", "")
        else each.forward()
    )
    for dist in nights[:2]:
        publish(dist, "--to", bucket.s3(), env=bucket.env(proxy))
    assert len(audit(bucket.files())["simple/app/"]) == 2
    assert sum('"' in each.headers.get("If-Match", "") for each in proxy.requests) < 6


@pytest.mark.parametrize("ignored", ["If-None-Match", "If-Match"])
def test_a_server_that_ignores_a_condition_is_refused(publish, nights, bucket, proxy, ignored):
    def answer(request):
        if ignored not in request.headers:
            return request.forward()
        return faults.Reply(*bucket.server.request("PUT", request.target[1:], body=request.body))

    proxy.answer = answer
    assert (
        f"ignores {ignored} on writes"
        in publish(nights[0], "--to", bucket.s3(), env=bucket.env(proxy), status=1).stderr
    )
    assert bucket.files() == {}


def test_a_publish_writes_each_page_once(publish, nights, bucket, proxy, tmp_path):
    publish(nights[0], "--to", bucket.s3(), env=bucket.env())
    for number in range(1, 5):
        shutil.copytree(nights[number], tmp_path / "dist", dirs_exist_ok=True)
    publish("dist", "--to", bucket.s3(), env=bucket.env(proxy))
    written = [each.target for each in proxy.requests if each.method == "PUT" and "probe" not in each.target]
    assert len(written) == len(set(written)) and [key for key in written if "catalog/app" in key]


def test_bytes_that_gpu_folders_share_are_sent_once(publish, bucket, proxy, tmp_path):
    built = build_wheel(tmp_path / "built", "same")
    for dist, gpu in [("first", "gfx90a"), ("first", "gfx942"), ("later", "gfx950")]:
        amend(shutil.copytree(built, tmp_path / dist / gpu), gpus=[gpu], gpu_folder=gpu)
    for dist in ["first", "later"]:
        publish(dist, "--to", bucket.s3(), env=bucket.env(proxy))
        publish(dist)
    assert [each.body for each in proxy.requests].count(only(built, "*.whl").read_bytes()) == 1
    assert len(audit(bucket.files())["catalog/same.json"]) == 3
    assert only(tmp_path, "channel/gfx950/simple/same/*.whl").stat().st_nlink == 3


def test_a_channel_can_do_without_shards(publish, bucket, tmp_path):
    dist = build_wheel(tmp_path / "dist", "app", "--format", "conda")
    for wanted in [True, False]:
        channel = {"url": bucket.s3(str(wanted)), "conda_shards": wanted}
        (tmp_path / "rockpack.yaml").write_text(json.dumps({"channels": {"nightly": channel}}))
        publish(dist, "--to", "nightly", env=bucket.env())
        assert any("shards" in key for key in bucket.files(str(wanted))) == wanted
