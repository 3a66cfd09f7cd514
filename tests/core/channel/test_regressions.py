"""A channel's max_growth and keep_gpus."""

import json
import random

import pytest

from kit.programs import only
from kit.releases import as_hip, build_wheel, night, record_run, release_of


@pytest.fixture(autouse=True)
def policy(tmp_path):
    channel = {"url": "channel", "max_growth": "10%", "keep_gpus": True}
    (tmp_path / "rockpack.yaml").write_text(json.dumps({"channels": {"nightly": channel}}))


@pytest.fixture
def sized(tmp_path):
    def sized(number, kilobytes, **wheel):
        noise = {"app/noise": random.Random(number).randbytes(kilobytes * 1000)}
        return build_wheel(tmp_path / str(number), "app", version=night(number), extra=noise, **wheel)

    return sized


@pytest.fixture
def for_gpus(tmp_path):
    def for_gpus(number, *gpus, folder=""):
        dist = as_hip(
            build_wheel(tmp_path / str(number) / folder, "app", version=night(number)),
            *gpus,
            gpu_folder=folder,
        )
        for gpu in gpus:
            record_run(tmp_path / str(number), "app", {"gfx120X-all": "gfx1200"}.get(gpu, gpu), asked=gpu)
        return dist

    return for_gpus


def test_growth_past_the_limit_is_held_back_until_it_is_waived(publish, sized, tmp_path):
    publish(sized(1, 100))
    publish(sized(2, 108))
    large = sized(3, 130)
    assert f"since {night(2)}" in publish(large, "--dry-run", status=5).stdout
    publish(large, status=5)
    publish(large, "--waive", "growth=new kernels")
    gate = release_of(only(tmp_path, "channel/simple/app/*dev3*.sigstore.json").read_bytes())["gate"]
    assert gate["waivers"] == {"growth": "new kernels"}
    publish(large)
    publish(sized(4, 131))


def test_the_measure_is_the_release_before_that_is_not_yanked(rockpack, publish, sized):
    publish(sized(1, 100))
    publish(sized(2, 10))
    rockpack("yank", night(2), "--from", "channel")
    publish(sized(9, 50))
    publish(sized(3, 105))
    publish(sized(10, 100, tag="py312-none-any"), status=5)


def test_promote_asks_it_too(rockpack, publish, key, sized):
    publish(sized(1, 100))
    publish(sized(2, 200), "--to", "staging")
    assert (
        "has grown"
        in rockpack(
            "promote", night(2), "--from", "staging", "--to", "nightly", "--key", key, status=5
        ).stdout
    )


def test_a_lost_gpu_is_held_back_until_it_is_waived(publish, for_gpus):
    publish(for_gpus(1, "gfx90a", "gfx1200"))
    publish(for_gpus(2, "gfx90a", "gfx120X-all"))
    fewer = for_gpus(3, "gfx90a", "gfx1200")
    assert f"it lacks gfx1201, which {night(2)} had" in publish(fewer, status=5).stdout
    publish(fewer, "--waive", "gfx1201=no longer supported")
    publish(for_gpus(4, "gfx90a", "gfx1200"))
    assert "it lacks gfx90a" in publish(for_gpus(5, "gfx90a:xnack+", "gfx1200"), status=5).stdout


def test_the_folders_of_each_gpu_count_together(publish, for_gpus):
    for number, gpus in enumerate([["gfx90a", "gfx942"], ["gfx90a", "gfx942"], ["gfx90a"]]):
        for gpu in gpus:
            for_gpus(number, gpu, folder=gpu)
    publish("0")
    publish("1")
    assert "it lacks gfx942" in publish("2", status=5).stdout


def test_a_channel_that_asks_for_neither_takes_both(publish, sized, for_gpus):
    for dist in [for_gpus(1, "gfx90a"), sized(2, 500)]:
        publish(dist, "--to", "other")
