import json
import os
import shutil
import time

import pytest

from kit import fault_proxy as faults
from kit.clients import pip_install
from kit.programs import only
from kit.releases import (
    KERNEL_FAILED,
    amend,
    as_hip,
    audit,
    build_tool,
    build_wheel,
    folder_files,
    night,
    record_run,
)
from kit.splitting import GPUS, build_split

DAY = 24 * 3600


@pytest.fixture
def prune(rockpack):
    def prune(*words, place="channel", **options):
        return json.loads(rockpack("prune", "--from", place, "--json", *words, **options).stdout)

    return prune


def versions(entries, name=None):
    return sorted({each["version"] for each in entries if name in (None, each["name"])})


def published(publish, tmp_path, name, *numbers, **wheel):
    for version in numbers:
        publish(build_wheel(tmp_path / f"{name}-{version}", name, version=version, **wheel))


def make_older(path, days):
    os.utime(path, (time.time() - days * DAY,) * 2)


def test_it_needs_a_rule(rockpack):
    for words, message in {
        "": "needs a rule",
        "--keep 0": "never deleted",
        "--older-than 30": "not an age",
        "--older-than 3m": "not an age",
    }.items():
        assert message in rockpack("prune", "--from", "channel", *words.split(), status=2).stderr
    assert "no channel" in rockpack("prune", "--from", "channel", "--keep", "1", status=1).stderr


def test_it_keeps_the_newest_and_leaves_no_trace_of_the_rest(rockpack, prune, publish, nights, place, bucket):
    address, files = place
    for dist in nights:
        publish(dist, "--to", address, env=bucket.env())
    before = files()
    assert (
        "would prune 6 packages"
        in rockpack("prune", "--from", address, "--keep", "2", "--dry-run", env=bucket.env()).stdout
    )
    assert files() == before
    assert versions(prune("--keep", "2", place=address, env=bucket.env())["kept"]) == [night(3), night(4)]
    after = files()
    listed = audit(after)
    assert [
        len(listed[page])
        for page in ["catalog/app.json", "simple/app/index.html", "conda/noarch/repodata.json.zst"]
    ] == [4, 2, 2]
    traces = [key for key, data in after.items() if "dev2" in key or b"dev2" in data]
    assert [key.split("/")[0] for key in traces if "/shards/" not in key] == ["pruned"] * 2
    assert prune("--keep", "2", place=address, env=bucket.env())["pruned"] == [] and files() == after


def test_age_and_count_must_both_allow_it(prune, publish, nights, tmp_path):
    for dist in nights:
        publish(dist)
    page = tmp_path / "channel/catalog/app.json"
    catalog = json.loads(page.read_text())
    for file in catalog["files"]:
        days = 50 - 10 * int(file["version"][-1])
        file["published"] = time.strftime("%FT%TZ", time.gmtime(time.time() - days * DAY))
    page.write_text(json.dumps(catalog))
    for words, count in {
        "--older-than 35d": 2,
        "--older-than 1d": 4,
        "--older-than 1y --keep 1": 0,
        "--older-than 2w --keep 4": 1,
    }.items():
        assert versions(prune("--dry-run", *words.split())["pruned"]) == [night(n) for n in range(count)]


def test_final_releases_are_spared_unless_it_is_told(rockpack, prune, publish, tmp_path):
    published(publish, tmp_path, "app", "1.0rc1", "1.0", "1.0.post1", "1.1.dev0", "1.1.dev1")
    assert "--include-final" in rockpack("prune", "--from", "channel", "--keep", "1", "--dry-run").stderr
    assert versions(prune("--keep", "1")["pruned"]) == ["1.0rc1", "1.1.dev0"]
    assert versions(prune("--keep", "1", "--include-final")["kept"]) == ["1.1.dev1"]


def test_a_commits_hash_does_not_order_the_nights(prune, publish, tmp_path):
    published(publish, tmp_path, "app", "1.dev0+gf", "1.dev0+ga", "1.dev0+gc")
    assert versions(prune("--keep", "2")["pruned"]) == ["1.dev0+gf"]


def test_what_users_would_get_stays(rockpack, prune, publish, tmp_path):
    publish(
        as_hip(build_wheel(tmp_path / "both", "app", version=night(0)), "gfx90a", "gfx942"),
        "--waive",
        "gfx90a,gfx942=none",
    )
    for number in range(1, 4):
        publish(
            as_hip(build_wheel(tmp_path / str(number), "app", version=night(number)), "gfx90a"),
            "--waive",
            "gfx90a,gfx942=none",
        )
    rockpack("yank", night(3), "--from", "channel")
    report = prune("--older-than", "0s")
    assert versions(report["pruned"]) == [night(1)]
    assert "newest for its GPU" in report["kept"][0]["reason"]


def test_what_a_remaining_release_requires_stays(prune, publish, tmp_path):
    published(publish, tmp_path, "base", *map(night, range(2)))
    published(
        publish, tmp_path, "lib", night(0), metadata=f"Requires-Dist: Base=={night(0)}; extra == 'all'\n"
    )
    published(publish, tmp_path, "lib", *map(night, range(1, 3)))
    published(publish, tmp_path, "app", "1.0", metadata=f"Requires-Dist: lib[all]<{night(1)}\n")
    assert [(each["name"], each["version"]) for each in prune("--keep", "1")["pruned"]] == [("lib", night(1))]
    pip_install(tmp_path / "env", "--index-url", (tmp_path / "channel/simple").as_uri(), "--pre", "app")


def test_requirements_that_pin_each_other_can_still_be_met(prune, publish, tmp_path):
    for version in map(night, range(3)):
        published(publish, tmp_path, "base", version)
        published(publish, tmp_path, "vision", version, metadata=f"Requires-Dist: base=={version}\n")
    published(
        publish, tmp_path, "app", "1.0", metadata=f"Requires-Dist: base=={night(0)}\nRequires-Dist: vision\n"
    )
    assert versions(prune("--keep", "1")["pruned"]) == [night(1)]
    pip_install(tmp_path / "env", "--index-url", (tmp_path / "channel/simple").as_uri(), "--pre", "app")


def test_a_requirement_is_kept_for_each_gpu(prune, publish, tmp_path):
    both = ["gfx90a", "gfx942"]
    for version, gpus in [(night(0), both), (night(1), both), (night(2), both[:1]), ("2.0.dev0", both)]:
        dist = as_hip(build_wheel(tmp_path / version, "lib", version=version), *gpus)
        publish(dist, "--waive", ",".join(both) + "=none")
    published(publish, tmp_path, "app", "1.0", metadata="Requires-Dist: lib<1.5\n")
    assert versions(prune("--keep", "1")["pruned"]) == [night(0)]


def test_the_newest_alternative_of_a_conda_limit_stays(prune, publish, tmp_path):
    for version in ["1.0rc1", "1.0rc2", "1.0rc3", "2.0rc1"]:
        publish(build_wheel(tmp_path / version, "lib", "--format", "conda", version=version))
    amend(build_wheel(tmp_path / "app", "app", "--format", "conda"), requirements=["lib 1.0rc1|1.0rc2"])
    publish("app")
    assert versions(prune("--keep", "1")["pruned"]) == ["1.0rc1", "1.0rc3"]


def test_a_gpu_that_passed_late_does_not_make_its_night_newer(prune, publish, tmp_path):
    for mark in "abc":
        built = build_wheel(tmp_path / f"built-{mark}", "app", version=f"1.dev0+{mark}")
        for gpu in ["gfx90a", "gfx942"]:
            as_hip(shutil.copytree(built, tmp_path / mark / gpu), gpu, gpu_folder=gpu)
    publish("a", "--waive", "gfx90a=none", status=5)
    for mark in "bca":
        publish(mark, "--waive", "gfx90a,gfx942=none")
    gone = {(each["path"].split("/")[0], each["version"][-1]) for each in prune("--keep", "1")["pruned"]}
    assert gone == {("gfx90a", "a"), ("gfx90a", "b"), ("gfx942", "b")}


def test_a_failure_that_is_superseded_does_not_count(prune, publish, tmp_path):
    first = as_hip(build_wheel(tmp_path / "first", "app", version=night(0)), "gfx942")
    for checks, words, status in [
        ([], [], 0),
        ([KERNEL_FAILED], [], 5),
        ([], ["--supersede", "gfx942=cable"], 0),
    ]:
        record_run(first, "app", "gfx942", *checks)
        publish(first, *words, status=status)
    publish(
        as_hip(build_wheel(tmp_path / "next", "app", version=night(1)), "gfx90a"),
        "--waive",
        "gfx90a,gfx942=none",
    )
    assert prune("--keep", "1")["pruned"] == []


@pytest.mark.parametrize("fate", ["yanked", "gone"])
def test_a_release_without_its_sibling_pushes_out_no_other(rockpack, prune, publish, tools, tmp_path, fate):
    for dist in tools:
        publish(dist)
    if fate == "yanked":
        rockpack("yank", f"answer=={night(1)}+g1", "--from", "channel")
    else:
        for path in tmp_path.glob("channel/**/answer*dev1*"):
            path.unlink()
    assert versions(prune("--keep", "1")["pruned"], "tool") == []


def test_a_release_that_a_killed_publisher_left_out_of_the_indexes_gets_in(prune, publish, nights, tmp_path):
    publish(nights[0])
    pages = {
        key: page
        for key, page in folder_files(tmp_path / "channel").items()
        if "index" in key or "repodata" in key
    }
    publish(nights[1])
    for key, page in pages.items():
        (tmp_path / "channel" / key).write_bytes(page)
    prune("--keep", "1")
    listed = audit(folder_files(tmp_path / "channel"))
    for page in ["simple/app/index.html", "conda/noarch/repodata.json.zst"]:
        assert ["dev1" in path for path in listed[page]] == [True]


def test_a_host_and_its_device_packages_stay_or_go_together(prune, publish, tmp_path):
    for number, gpus in enumerate([GPUS, GPUS, GPUS[:1]]):
        (tmp_path / str(number)).mkdir()
        dist = build_split(
            tmp_path / str(number), "--split-gpus", "--gpu", ",".join(gpus), version=night(number)
        )
        publish(dist, "--waive", ",".join(GPUS) + "=none")
    report = prune("--keep", "1")
    assert versions(report["pruned"]) == [night(0)] and len(report["pruned"]) == 1 + len(GPUS)
    audit(folder_files(tmp_path / "channel"))


def test_a_pruned_name_never_leads_to_other_bytes(rockpack, prune, publish, nights, place, bucket, tmp_path):
    address, files = place
    for dist in nights[:3]:
        publish(dist, "--to", address, env=bucket.env())
    rockpack("yank", night(1), "--from", address, env=bucket.env())
    prune("--keep", "1", place=address, env=bucket.env())
    before = files()
    other = build_wheel(tmp_path / "other", "app", version=night(0), extra={"app/more.py": b""})
    assert (
        "with other bytes, and then pruned"
        in publish(other, "--to", address, env=bucket.env(), status=1).stderr
    )
    assert "yanked or failed" in publish(nights[1], "--to", address, env=bucket.env(), status=1).stderr
    assert files() == before
    publish(nights[0], "--to", address, env=bucket.env())
    assert len(audit(files())["simple/app/index.html"]) == 2


def test_entries_whose_files_were_deleted_by_hand_go(prune, publish, nights, tmp_path):
    for dist in nights[:2]:
        publish(dist)
    for pattern in ["simple/app/*dev1*", "conda/noarch/*dev1*.conda"]:
        for path in (tmp_path / "channel").glob(pattern):
            path.unlink()
    other = build_wheel(tmp_path / "other", "app", version=night(1), extra={"app/more.py": b""})
    assert "other bytes" in publish(other, status=1).stderr
    assert [each["reason"] for each in prune("--keep", "9")["pruned"]] == ["gone"] * 2
    files = folder_files(tmp_path / "channel")
    assert len(audit(files)["catalog/app.json"]) == 2 and not [key for key in files if "dev1" in key]
    assert night(0) in files["index.html"].decode()


def test_it_stops_if_it_cannot_tell_what_a_release_needs(rockpack, publish, nights, tmp_path):
    for dist in nights[:2]:
        publish(dist)
    only(tmp_path, "channel/simple/app/*dev1*.sigstore.json").unlink()
    before = folder_files(tmp_path)
    assert "cannot tell what" in rockpack("prune", "--from", "channel", "--keep", "1", status=1).stderr
    assert folder_files(tmp_path) == before


def test_what_killed_publishers_left_goes_and_other_files_stay(prune, publish, nights, tmp_path):
    publish(nights[0], "--to", "killed")
    publish(nights[0], "--to", "channel/inner")
    publish(nights[1])
    for path in tmp_path.glob("killed/simple/app/*.whl*"):
        shutil.copy(path, tmp_path / "channel/simple/app")
    for name in [".rockpack-1.part", "notes.txt", "app-0.1-py3-none-any.whl"]:
        (tmp_path / "channel/simple/app" / name).touch()
    before = folder_files(tmp_path / "channel")
    prune("--keep", "1")
    assert folder_files(tmp_path / "channel") == before

    for key in before:
        make_older(tmp_path / "channel" / key, 2)
    assert [each["reason"] for each in prune("--keep", "1")["pruned"]] == ["unlisted"]
    gone = before.keys() - folder_files(tmp_path / "channel").keys()
    assert sorted(key.rsplit(".", 1)[1] for key in gone) == ["json", "metadata", "part", "whl"]


def test_abandoned_uploads_of_this_channel_are_ended(prune, publish, nights, bucket):
    own = bucket.name  # MinIO lists the uploads of all its buckets together.
    place = {"place": bucket.s3(own), "env": bucket.env()}
    publish(nights[0], "--to", bucket.s3(own), env=bucket.env())
    for prefix in [own, own + "2"]:
        bucket.server.must("POST", f"{bucket.name}/{prefix}/big.whl", {"uploads": ""})
    assert prune("--keep", "1", **place)["abandoned_uploads"] == []
    assert prune("--older-than", "0s", **place)["abandoned_uploads"] == ["big.whl"]
    left = bucket.server.must("GET", bucket.name, {"uploads": ""}).decode()
    assert (f"{own}/big" in left, f"{own}2/big" in left) == (False, True)


def test_shards_that_no_index_has_named_for_a_week_go(prune, publish, nights, tmp_path):
    publish(nights[0])
    assert list(tmp_path.glob("channel/conda/*/*shards*")) == []
    (tmp_path / "channel/conda/noarch/repodata_shards.msgpack.zst").touch()
    for dist in nights[:3]:
        publish(dist)
    old = list(tmp_path.glob("channel/conda/noarch/shards/*"))
    for shard in old:
        make_older(shard, 8)
    prune("--keep", "2")
    assert len(old) == 3 and all(shard.exists() for shard in old)
    page = tmp_path / "channel/pruned/shards.json"
    stale = json.loads(page.read_text())
    page.write_text(json.dumps(stale | {"since": dict.fromkeys(stale["since"], "2020-01-01T00:00:00Z")}))
    prune("--keep", "1")
    left = set(tmp_path.glob("channel/conda/noarch/shards/*"))
    assert len(left) == 2 and not left & set(old)


def test_a_format_whose_plugin_is_missing_is_spared(rockpack, publish, nights, tmp_path):
    for dist in nights[:2]:
        publish(dist)
    page = tmp_path / "channel/catalog/app.json"
    page.write_text(page.read_text().replace('"format": "conda"', '"format": "rpm"'))
    result = rockpack("prune", "--from", "channel", "--keep", "1")
    assert "old rpm packages stay" in result.stderr and "pruned 1 package " in result.stdout


@pytest.fixture(scope="module")
def tools(tmp_path_factory):
    """Two nights of `tool` and of `answer`, which it needs. Their versions have a plus."""
    folder = tmp_path_factory.mktemp("tools")
    return [build_tool(folder / str(number), f"{night(number)}+g{number}") for number in range(2)]


def assert_whole(files):
    """Every page is right, and none lists a `tool` without its `answer`."""
    listed = audit(files)
    for pages in [
        ["catalog/tool.json", "catalog/answer.json"],
        ["simple/tool/", "simple/answer/"],
        ["conda/linux-64/repodata.json"] * 2,
    ]:
        for number in range(2):
            has = [
                any(f"/{name}-" in path and f"dev{number}" in path for path in listed[page])
                for name, page in zip(["tool", "answer"], pages, strict=True)
            ]
            assert has != [True, False], pages


@pytest.mark.full
def test_a_stop_at_each_write_leaves_a_valid_channel_and_the_next_run_finishes(
    rockpack, prune, publish, tools, bucket, proxy
):
    step, status, finished = 0, None, []
    while status != 0:
        step += 1
        for dist in tools:
            publish(dist, "--to", bucket.s3(str(step)), env=bucket.env())
        proxy.requests.clear()

        def answer(request, step=step):
            if sum(each.method != "GET" for each in proxy.requests) < step:
                return request.forward()
            return faults.s3_error(400, "Stopped")

        proxy.answer = answer
        words = ["prune", "--from", bucket.s3(str(step)), "--keep", "1"]
        status = rockpack(*words, env=bucket.env(proxy), status=(0, 1)).returncode
        assert_whole(bucket.files(str(step)))
        prune("--keep", "1", place=bucket.s3(str(step)), env=bucket.env())
        files = bucket.files(str(step))
        assert b"pruning" not in files["catalog/tool.json"] + files["catalog/answer.json"]
        finished.append((sorted(key for key in files if "/shards/" not in key), audit(files)))
    assert step > 20 and all(each == finished[-1] for each in finished)
    assert not [key for key in finished[-1][0] if "dev0" in key]


@pytest.fixture
def race(tools, publish, bucket, proxy, tmp_path):
    """Returns a dist whose new `tool` needs the oldest `answer`, and a way to act before one request."""
    for dist in tools:
        publish(dist, "--to", bucket.s3(), env=bucket.env())
    late = shutil.copytree(tools[0], tmp_path / "late")
    amend(late, "tool", source_version="2.0")
    for path in late.glob("manifest/*.json"):
        record = json.loads(path.read_text())
        if record["name"] == "tool":
            path.write_text(
                json.dumps(record | {"channel_file": record["channel_file"].replace("tool-1.0", "tool-2.0")})
            )

    def before(method, key, act):
        def answer(request):
            if request.method == method and key in request.target:
                proxy.answer = faults.Request.forward
                act()
            return request.forward()

        proxy.answer = answer

    return late, before


def has_first_answer(bucket):
    files = bucket.files()
    return len([path for path in audit(files)["catalog/answer.json"] if "dev0" in path]) == 2


def test_a_publisher_that_comes_to_need_an_old_file_during_a_prune_keeps_it(
    prune, publish, race, bucket, proxy
):
    late, before = race
    before("PUT", "catalog/", lambda: publish(late, "--to", bucket.s3(), env=bucket.env()))
    assert {
        each["name"] for each in prune("--keep", "1", place=bucket.s3(), env=bucket.env(proxy))["pruned"]
    } == {"tool"}
    assert has_first_answer(bucket)


def test_a_prune_during_a_publish_spares_what_that_needs(prune, publish, race, bucket, proxy):
    late, before = race
    before("PUT", "tool-2.0", lambda: prune("--keep", "1", place=bucket.s3(), env=bucket.env()))
    publish(late, "--to", bucket.s3(), env=bucket.env(proxy))
    assert has_first_answer(bucket)


def test_a_prune_just_after_a_publishers_first_look_breaks_nothing(prune, publish, race, bucket, proxy):
    late, before = race
    before("PUT", "probe", lambda: prune("--keep", "1", place=bucket.s3(), env=bucket.env()))
    publish(late, "--to", bucket.s3(), env=bucket.env(proxy))
    assert has_first_answer(bucket)


def test_a_publisher_is_refused_a_file_that_is_being_deleted(prune, publish, race, bucket, proxy):
    late, before = race
    results = []
    before(
        "PUT",
        "pruned/",
        lambda: results.append(publish(late, "--to", bucket.s3(), env=bucket.env(), status=None)),
    )
    prune("--keep", "1", place=bucket.s3(), env=bucket.env(proxy))
    assert results[0].returncode == 1 and "is being pruned" in results[0].stderr
    publish(late, "--to", bucket.s3(), env=bucket.env())
    assert has_first_answer(bucket)


def test_a_publisher_puts_no_pruned_file_back_into_an_index(prune, publish, tools, race, bucket, proxy):
    race[1]("GET", "repodata.json", lambda: prune("--keep", "1", place=bucket.s3(), env=bucket.env()))
    assert "pruned as soon as" in publish(tools[0], "--to", bucket.s3(), env=bucket.env(proxy)).stderr
    assert_whole(bucket.files())


def test_a_yank_puts_no_pruned_file_back_into_an_index(rockpack, prune, publish, tools, race, bucket, proxy):
    race[1]("PUT", "probe", lambda: prune("--keep", "1", place=bucket.s3(), env=bucket.env()))
    rockpack("yank", night(0) + "+g0", "--from", bucket.s3(), env=bucket.env(proxy))
    assert_whole(bucket.files())
    assert "yanked or failed" in publish(tools[0], "--to", bucket.s3(), env=bucket.env(), status=1).stderr


@pytest.mark.parametrize(("page", "status"), [("catalog/", 0), ("pruned/", 1)])
def test_a_publisher_keeps_what_it_requires_or_is_refused(
    prune, publish, race, bucket, proxy, tmp_path, page, status
):
    app = build_wheel(tmp_path / "app", "app", metadata=f"Requires-Dist: answer=={night(0)}\n")
    race[1](
        "PUT", page, lambda: results.append(publish(app, "--to", bucket.s3(), env=bucket.env(), status=None))
    )
    results = []
    prune("--keep", "1", place=bucket.s3(), env=bucket.env(proxy))
    assert results[0].returncode == status
    assert any("dev0" in path for path in audit(bucket.files())["simple/answer/"]) == (status == 0)
