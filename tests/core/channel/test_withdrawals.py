"""A yank or a late failure stops every installer."""

import json
import re
import shutil

import pytest

from kit import fault_proxy as faults
from kit.clients import micromamba_install
from kit.installers import build_pure, by_pip, by_pull, by_uv
from kit.programs import ROCKPACK, only, run
from kit.releases import KERNEL_FAILED, as_hip, audit, build_wheel, folder_files, record_run
from kit.splitting import GPUS, build_split
from kit.store import SOURCE


@pytest.fixture
def installs(channel, trust):
    """What pull, uv and pip all take."""

    def installs(wanted):
        answer = by_pull(channel, trust, wanted)
        assert answer == by_uv(channel, wanted) == by_pip(channel, wanted)
        return answer

    return installs


@pytest.fixture
def yank(rockpack):
    return lambda *words: rockpack("yank", *words, "--from", "channel")


def test_a_device_package_that_is_yanked_alone_is_out_of_reach(publish, yank, installs, channel, tmp_path):
    for version in ["1.0", "2.0"]:
        (tmp_path / version).mkdir()
        publish(build_split(tmp_path / version, version=version), "--waive", ",".join(GPUS) + "=none")
    assert "out of the index" in yank("pkg==2.0", "--gpu", "gfx90a").stdout
    assert installs("pkg[device-gfx90a]") == {"pkg": "1.0", "pkg-device-gfx90a": "1.0"}
    assert by_uv(channel, "pkg[device-gfx906]") == {"pkg": "2.0", "pkg-device-gfx906": "2.0"}

    # With its last device package the host goes too. That is a whole release, which a user may still pin.
    assert "withdrew" in yank("pkg==2.0", "--gpu", "gfx906,gfx1030").stdout
    assert installs("pkg") == {"pkg": "1.0"}
    pinned = {"pkg": "2.0", "pkg-device-gfx90a": "2.0"}
    assert by_pip(channel, "pkg[device-gfx90a]==2.0") == pinned
    assert by_uv(channel, "pkg==2.0", "pkg-device-gfx90a==2.0") == pinned
    audit(folder_files(channel))


def test_what_cannot_work_without_it_goes_too(rockpack, publish, put, yank, installs, channel, tmp_path):
    for version in ["1.0", "2.0"]:
        put("rocm", version)
        put("torch", version, f"rocm=={version}")
        put("vision", version, f"torch=={version}")
    put("tool", "1.0", "rocm")
    before = folder_files(channel)
    report = json.loads(yank("rocm==2.0", "--dry-run", "--json").stdout)
    assert [(each["name"], each["version"]) for each in report["withdrawn"]] == [
        ("torch", "2.0"),
        ("vision", "2.0"),
    ]
    assert folder_files(channel) == before
    yank("rocm==2.0")
    assert installs("vision") == dict.fromkeys(["rocm", "torch", "vision"], "1.0")
    assert by_uv(channel, "tool") == {"tool": "1.0", "rocm": "1.0"}
    assert by_uv(channel, "rocm==2.0") == {"rocm": "2.0"}
    assert "2.0" not in (channel / "index.html").read_text()
    assert (
        "it needs torch, which needs rocm, which was yanked" in rockpack("list", "--from", "channel").stdout
    )

    late = build_pure(tmp_path / "late", "late", "1.0", "rocm==2.0")
    assert "it needs rocm, which was yanked" in publish(late).stderr
    assert installs("late") is None


def test_a_release_that_meets_the_need_brings_it_back(put, yank, channel):
    put("rocm", "2.0")
    put("torch", "2.0", "rocm>=2")
    yank("rocm==2.0")
    assert "data-yanked" in (channel / "simple/torch/index.html").read_text()
    put("rocm", "2.1")
    assert by_uv(channel, "torch") == {"torch": "2.0", "rocm": "2.1"}


def test_an_extras_pin_does_not_reach_it(put, yank, installs, channel):
    for version in ["1.0", "2.0"]:
        put("devel", version)
        put("app", version, f"devel=={version}; extra == 'devel'")
    yank("devel==2.0")
    assert installs("app[devel]") == {"app": "1.0", "devel": "1.0"}
    assert by_uv(channel, "app") == {"app": "2.0"}


def test_a_late_failure_does_the_same_until_it_is_superseded(publish, channel, tmp_path):
    def in_conda():
        page = json.loads((channel / "conda/noarch/repodata.json").read_text())
        return sorted(name.split("-py")[0] for name in page["packages.conda"])

    for version in ["1.0", "2.0"]:
        base = as_hip(
            build_wheel(tmp_path / f"base-{version}", "base", "--format", "wheel,conda", version=version),
            "gfx90a",
        )
        record_run(base, "base", "gfx90a")
        publish(base)
        needs = f"Requires-Dist: base=={version}\n"
        publish(
            build_wheel(
                tmp_path / f"app-{version}", "app", "--format", "wheel,conda", version=version, metadata=needs
            )
        )
    record_run(base, "base", "gfx90a", KERNEL_FAILED)
    publish(base, status=5)
    assert by_pip(channel, "app") == by_uv(channel, "app") == {"app": "1.0", "base": "1.0"}
    assert in_conda() == ["app-1.0", "base-1.0"]
    record_run(base, "base", "gfx90a")
    publish(base, "--supersede", "gfx90a=a loose cable")
    assert by_uv(channel, "app") == {"app": "2.0", "base": "2.0"}
    assert in_conda() == ["app-1.0", "app-2.0", "base-1.0", "base-2.0"]


def test_micromamba_follows_a_failure_and_its_end(publish, dist, channel, tmp_path):
    publish(dist)
    record_run(dist, "answer", "", ("imports", "load", "failed"))
    publish(dist, status=5)
    with pytest.raises(AssertionError, match="tool"):
        micromamba_install(tmp_path / "failed", channel / "conda", "tool", conda_forge=False)
    record_run(dist, "answer", "")
    publish(dist, "--supersede", "none=a bad disk")
    assert (
        run(
            micromamba_install(tmp_path / "env", channel / "conda", "tool", conda_forge=False) / "bin/tool"
        ).stdout
        == "42\n"
    )


def marked(bucket, name):
    pages = [bucket.files()[f"simple/{name}/{page}"].decode() for page in ["", "index.html"]]
    assert pages[0] == pages[1]
    return re.findall(r"data-yanked[^>]*>\w+-([\d.]+)-", pages[0])


@pytest.fixture
def chain(publish, bucket, tmp_path):
    """The dists of `base` and of `app`, which pins it. The first is in the bucket."""
    base = build_wheel(tmp_path / "base", "base")
    publish(base, "--to", bucket.s3(), env=bucket.env())
    return base, build_wheel(tmp_path / "app", "app", metadata="Requires-Dist: base==1.0\n")


@pytest.mark.parametrize("page", ["catalog/app", "simple/app/index.html"])
def test_a_yank_during_a_publish_reaches_the_new_package(rockpack, publish, chain, bucket, proxy, page):
    def answer(request):
        if request.method == "PUT" and page in request.target:
            proxy.answer = faults.Request.forward
            rockpack("yank", "base==1.0", "--from", bucket.s3(), env=bucket.env())
        return request.forward()

    proxy.answer = answer
    publish(chain[1], "--to", bucket.s3(), env=bucket.env(proxy))
    assert marked(bucket, "app") == marked(bucket, "base") == ["1.0"]


@pytest.mark.full
def test_any_later_command_finishes_a_yank_that_was_stopped(rockpack, publish, chain, bucket, proxy):
    step, status = 0, None
    while status != 0:
        step += 1
        for key in bucket.files():
            bucket.server.must("DELETE", f"{bucket.name}/nightly/{key}")
        for dist in chain:
            publish(dist, "--to", bucket.s3(), env=bucket.env())
        proxy.requests.clear()
        proxy.answer = lambda request, step=step: (
            request.forward()
            if sum(each.method != "GET" for each in proxy.requests) < step
            else faults.s3_error(400, "Stopped")
        )
        status = rockpack(
            "yank", "base==1.0", "--from", bucket.s3(), env=bucket.env(proxy), status=(0, 1)
        ).returncode
        rockpack("prune", "--keep", "9", "--from", bucket.s3(), env=bucket.env())
        expected = ["1.0"] if b'"yanked"' in bucket.files()["catalog/base.json"] else []
        assert marked(bucket, "app") == marked(bucket, "base") == expected
    assert step > 8 and expected


def test_the_manuals_pypi_recipe_uploads_only_what_this_run_released(rockpack, publish, key, tmp_path):
    publish(build_wheel(tmp_path / "earlier", "earlier"), "--to", "released")
    dist = build_wheel(tmp_path / "dist", "gone")
    publish(dist, "--to", "released")
    rockpack("yank", "gone==1.0", "--from", "released")
    build_wheel(dist, "good", "--format", "wheel,conda")
    as_hip(build_wheel(dist, "held"), "gfx90a", name="held")
    shutil.copy(key, tmp_path / "release.key")
    (tmp_path / "uv").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    (tmp_path / "uv").chmod(0o755)
    guide = (SOURCE / "docs/guides/hip-extension.md").read_text()
    upload = next(line.removeprefix("$ ") for line in guide.splitlines() if line.endswith("uv publish"))
    recipe = f"rockpack publish dist --to released --key release.key --json > report.json\n{upload}"
    path = f"{tmp_path}:{ROCKPACK.parent}:/usr/bin"
    said = run("bash", "-c", recipe, cwd=tmp_path, env={"PATH": path}).stdout
    assert said.splitlines() == ["publish", str(only(tmp_path, "released/simple/good/*.whl"))]
