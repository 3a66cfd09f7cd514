"""A channel keeps its policy and its ACL."""

import json
import random

import pytest

from kit.projects import write_config
from kit.releases import Bucket, as_hip, build_three_part_wheel, build_wheel, night, record_run


@pytest.fixture
def configure(tmp_path):
    """With no keys, there is no config."""

    def configure(url="channel", **keys):
        path = write_config(tmp_path, channels={"nightly": {"url": url, **keys}})
        if not keys:
            path.unlink()

    return configure


@pytest.fixture
def large(tmp_path):
    return build_wheel(
        tmp_path / "large", "app", version=night(9), extra={"app/noise": random.Random(1).randbytes(9000)}
    )


def test_it_applies_to_a_job_with_no_config(rockpack, publish, configure, key, nights, large):
    configure(max_growth="10%")
    publish(nights[0])
    configure()
    assert "has grown" in publish(large, status=5).stdout
    publish(large, "--to", "staging")
    rockpack("promote", night(9), "--from", "staging", "--to", "channel", "--key", key, status=5)
    assert "needs a config" in publish(large, "--weaken-policy", status=2).stderr


def test_a_weaker_config_counts_only_when_it_is_meant_to(publish, configure, nights, large):
    configure(max_growth="10%")
    publish(nights[0])
    configure(max_growth="5000%")
    assert "stricter policy, which applies: max_growth: 10%" in publish(large, status=5).stderr
    publish(large, "--weaken-policy", "--dry-run")
    publish(large, status=5)
    publish(large, "--weaken-policy")
    assert "stricter" not in publish(nights[1]).stderr


@pytest.mark.parametrize(
    ("strict", "weak"),
    [
        ({"require": "dispatch"}, {"require": "load"}),
        ({"accept_emulated": False}, {"accept_emulated": True}),
        ({"every_family_member": True}, {"every_family_member": False}),
        ({"max_growth": "10%"}, {"keep_gpus": True}),
        ({"keep_gpus": True}, {"keep_gpus": False}),
    ],
    ids=lambda keys: next(iter(keys)),
)
def test_each_key_can_be_made_stricter_at_any_time(publish, configure, nights, strict, weak):
    for keys in [weak, strict]:
        configure(**keys)
        assert "stricter" not in publish(nights[0]).stderr
    configure(**weak)
    ((name, value),) = strict.items()
    assert f"which applies: {name}: {str(value).lower()}\n" in publish(nights[0]).stderr


def test_a_lax_channel_is_no_licence_for_a_job_with_no_config(publish, configure, tmp_path):
    dist = as_hip(build_wheel(tmp_path / "dist", "app"), "gfx90a")
    configure(require="load")
    publish(dist)
    configure()
    publish(dist, status=5)
    configure(require="load")
    publish(dist)


def test_by_default_a_release_that_loses_a_gpu_is_held(publish, tmp_path):
    for number, gpus in enumerate([["gfx90a", "gfx942"], ["gfx90a"]]):
        dist = as_hip(build_wheel(tmp_path / str(number), "app", version=night(number)), *gpus)
        for gpu in gpus:
            record_run(dist, "app", gpu)
    publish("0")
    assert "it lacks gfx942" in publish("1", status=5).stdout
    publish("1", "--waive", "gfx942=no longer supported")


def test_a_job_for_each_gpu_loses_none(publish, tmp_path):
    for number in range(2):
        for gpu in ["gfx90a", "gfx942"]:
            job = tmp_path / f"{gpu}-{number}"
            dist = build_wheel(job / gpu, "app", version=night(number), extra={f"app/{gpu}.py": b""})
            as_hip(dist, gpu, gpu_folder=gpu)
            record_run(job, "app", gpu)
            publish(job)


def test_every_object_gets_the_acl_also_from_a_job_with_no_config(
    rockpack, publish, configure, dist, nights, moto, tmp_path
):
    """moto, like Amazon, refuses an object that no policy or ACL makes public."""
    bucket = Bucket(moto, moto.make_bucket(public=False))

    def private_keys():
        acls = {key: moto.must("GET", f"{bucket.name}/{key}", {"acl": ""}) for key in moto.keys(bucket.name)}
        return [key for key, acl in acls.items() if b"AllUsers" not in acl]

    configure(bucket.s3(), acl="public-read")
    for each in [dist, build_three_part_wheel(tmp_path / "big")]:
        publish(each, "--to", "nightly", env=bucket.env())
    configure()
    for each in nights[:2]:
        publish(each, "--to", bucket.s3(), env=bucket.env())
    rockpack("yank", "big==1.0", "--from", bucket.s3(), env=bucket.env())
    rockpack("prune", "--keep", "1", "--from", bucket.s3(), env=bucket.env())
    assert private_keys() == []
    assert json.loads(rockpack("list", "--from", bucket.http(), "--json").stdout)["releases"]

    configure(bucket.s3(), acl="none")
    publish(nights[2], "--to", "nightly", env=bucket.env())
    assert "nightly/catalog/app.json" in private_keys()
    configure(bucket.s3(), acl="public")
    assert "public-read" in rockpack("check", status=2).stderr
