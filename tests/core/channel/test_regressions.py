"""A channel's max_growth and keep_gpus."""

import json
import random

import pytest

from kit.programs import only
from kit.releases import as_hip, build_wheel, night, record_run, release_of
from kit.splitting import build_split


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
            target = {"gfx120X-all": "gfx1200"}.get(gpu, gpu)
            record_run(tmp_path / str(number), "app", target, asked=gpu, dispatched=("gfx1201",))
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


def test_a_channel_that_asks_for_neither_takes_both(publish, sized, for_gpus, tmp_path):
    (tmp_path / "rockpack.yaml").write_text(
        json.dumps({"channels": {"other": {"url": "other", "keep_gpus": False}}})
    )
    for dist in [for_gpus(1, "gfx90a"), sized(2, 500)]:
        publish(dist, "--to", "other")


def test_a_build_that_falls_back_to_pure_python_is_held_back(publish, sized, tmp_path):
    native = as_hip(build_wheel(tmp_path / "native", "app", native=True, version=night(1)), "gfx90a")
    publish(native, "--waive", "gfx90a=none")
    pure = sized(2, 100)
    assert "has grown" in publish(pure, status=5).stdout
    assert "it lacks gfx90a" in publish(pure, "--waive", "growth=data", status=5).stdout


def test_a_split_release_has_the_gpus_of_its_device_packages(rockpack, publish, key, tmp_path):
    def split(number, gpus):
        (tmp_path / str(number)).mkdir()
        return build_split(tmp_path / str(number), "--split-gpus", "--gpu", gpus, version=night(number))

    publish(split(1, "gfx90a,gfx906"), "--waive", "gfx90a=none", status=5)
    both = split(2, "gfx90a,gfx1030")
    publish(both, "--waive", "gfx90a,gfx1030=none")
    publish(split(3, "gfx90a,gfx1030"), "--to", "staging", "--waive", "gfx90a=none", status=5)
    words = [
        "promote",
        night(3),
        "--from",
        "staging",
        "--to",
        "nightly",
        "--key",
        key,
        "--waive",
        "gfx90a=none",
    ]
    assert "it lacks gfx1030" in rockpack(*words, status=5).stdout


def test_diff_takes_the_same_previous_release(rockpack, publish, sized):
    publish(sized(1, 50, tag="py310-none-any"))
    publish(sized(2, 50, tag="py311-none-any"))
    third = sized(3, 80, tag="py310-none-any")
    assert f"since {night(1)}" in publish(third, status=5).stdout
    assert f"app-{night(1)}-py310" in rockpack("diff", "previous", third, "--from", "nightly").stdout
    assert "no channel" in rockpack("diff", "previous", third, "--from", "nigthly").stderr
