"""pull, prune, promote and list know what installs, and agree with uv."""

import json
import resource
import shutil

import pytest

from kit.installers import build_pure, by_pull, by_uv, newer_python
from kit.programs import run
from kit.releases import as_hip, folder_files, night, record_run
from kit.splitting import GPUS, build_split


@pytest.fixture
def installs(channel, trust):
    """What both pull and uv take."""

    def installs(wanted, source=channel, **options):
        answer = by_pull(source, trust, wanted, **options)
        assert answer == by_uv(source, wanted, **options)
        return answer

    return installs


@pytest.fixture
def promote(rockpack, key):
    words = ["--from", "channel", "--to", "release", "--key", key]
    return lambda release, *more, **options: rockpack("promote", release, *words, *more, **options)


def test_pull_goes_back_to_a_version_that_agrees_with_a_pin(put, installs):
    for version in ["1.0", "2.0"]:
        put("torch", version)
        put("vision", version, f"torch=={version}")
    put("app", "1.0", "vision", "torch==1.0")
    assert installs("app") == {"app": "1.0", "torch": "1.0", "vision": "1.0"}


def test_of_two_valid_answers_it_takes_uvs(put, installs):
    put("base", "1.0")
    put("base", "2.0")
    for name, pins in {"left": ["2.0", "1.0"], "right": ["1.0", "2.0"]}.items():
        for version, pin in zip(["1.0", "2.0"], pins, strict=True):
            put(name, version, f"base=={pin}")
    put("app", "1.0", "left", "right")
    put("app", "2.0", "right", "left")
    assert installs("app==1.0") == {"app": "1.0", "left": "2.0", "right": "1.0", "base": "1.0"}
    assert installs("app==2.0") == {"app": "2.0", "left": "1.0", "right": "2.0", "base": "2.0"}


def test_extras_markers_and_requires_python_count(put, installs):
    put("base", "1.0")
    put("base", "2.0", metadata="Requires-Python: >=3.12\n")
    put("app", "1.0", "base; extra == 'all'")
    put("app", "2.0", "base>=2; extra == 'all'", "base==1.0; python_version < '3.12'")
    assert installs("app") == {"app": "2.0", "base": "1.0"}
    assert installs("app[all]") == {"app": "1.0", "base": "1.0"}
    assert installs("app[all]", python=newer_python()) == {"app": "2.0", "base": "2.0"}


def test_the_third_number_of_pythons_version_counts(put, installs):
    version = run(newer_python(), "-c", "import platform; print(platform.python_version())").stdout.strip()
    put("base", "1.0")
    put("app", "1.0", f"base; python_full_version >= '{version}'")
    put("app", "2.0", metadata=f"Requires-Python: >{version}\n")
    assert installs("app", python=newer_python()) == {"app": "1.0", "base": "1.0"}


def test_a_conflict_is_named_and_other_packages_are_not_tried_in_every_combination(
    rockpack, publish, put, trust, tmp_path
):
    """Going back one choice at a time would take 3 to the power of 20 steps."""
    names = [f"free{number}" for number in range(20)]
    put("free0", "1")
    page = json.loads((tmp_path / "channel/catalog/free0.json").read_text())
    for name in names[1:]:
        files = [
            page["files"][0] | {"name": name, "version": v, "path": f"simple/{name}/{name}-{v}.whl"}
            for v in "123"
        ]
        (tmp_path / f"channel/catalog/{name}.json").write_text(json.dumps(page | {"files": files}))
    catalog = json.loads((tmp_path / "channel/catalog.json").read_text())
    (tmp_path / "channel/catalog.json").write_text(json.dumps(catalog | {"names": names}))
    for name, version in [("left", "1.0"), ("right", "2.0")]:
        put("base", version)
        put(name, "1.0", f"base=={version}")
    said = publish(build_pure(tmp_path / "app", "app", "1.0", *names, "left", "right")).stderr
    reason = "needs packages that cannot agree on a version of base"
    assert f"cannot be installed from this channel: it {reason}" in said
    assert reason in rockpack("pull", "app", "--from", "channel", "--trust", trust, status=1).stderr
    assert f"cannot be installed: it {reason}" in rockpack("list", "app", "--from", "channel").stdout


def test_every_command_takes_the_last_night_for_the_newest(rockpack, publish, put, channel, trust, tmp_path):
    put("app", "1.0.dev0+gf00")
    last = "1.0.dev0+ga00"
    dist = build_pure(tmp_path / "last", "app", last)
    for words in [["--dry-run"], []]:
        assert f"will take app 1.0.dev0+gf00 for newer than {last}" in publish(dist, *words).stderr
    assert by_pull(channel, trust, "app") == {"app": last}
    assert last in rockpack("list", "--from", "channel").stdout.splitlines()[-1]
    assert f"app=={last}" in (channel / "index.html").read_text()
    rockpack("prune", "--from", "channel", "--keep", "1")
    assert by_uv(channel, "app") == {"app": last}
    assert "for newer than" not in publish(build_pure(tmp_path / "next", "app", "1.0.dev1+g000")).stderr


def test_prune_keeps_the_chain_that_an_old_pin_leads_to(rockpack, put, installs):
    for version in map(night, range(3)):
        put("rocm", version)
        put("torch", version, f"rocm=={version}")
        put("vision", version, f"torch=={version}")
    put("app", "1.0", f"rocm=={night(0)}", "vision")
    report = json.loads(rockpack("prune", "--from", "channel", "--keep", "1", "--json").stdout)
    assert [each["version"] for each in report["pruned"]] == [night(1)] * 3
    assert installs("app") == {"app": "1.0"} | dict.fromkeys(["rocm", "torch", "vision"], night(0))


def test_prune_keeps_what_an_older_glibc_or_a_plain_pip_gets(rockpack, put, channel):
    for version, glibc in [("1.0", 17), ("2.0", 17), ("3.0rc1", 17), ("3.0rc2", 17), ("3.0rc3", 34)]:
        put("base", version, tags=(f"py3-none-manylinux_2_{glibc}_x86_64",))
    put("app", "1.0", "base")
    report = json.loads(
        rockpack("prune", "--from", "channel", "--keep", "1", "--include-final", "--json").stdout
    )
    assert [each["version"] for each in report["pruned"]] == ["1.0", "3.0rc1"]
    assert by_uv(channel, "app", flags=()) == {"app": "1.0", "base": "2.0"}


def test_prune_keeps_what_a_machine_with_two_kinds_of_gpu_gets(rockpack, publish, channel, trust, tmp_path):
    for number, lost in enumerate(["", "", "gfx90a", "gfx1030"]):
        (tmp_path / str(number)).mkdir()
        publish(
            build_split(tmp_path / str(number), version=night(number)), "--waive", ",".join(GPUS) + "=none"
        )
        if lost:
            rockpack("yank", night(number), "--gpu", lost, "--from", "channel")
    rockpack("prune", "--keep", "1", "--from", "channel")
    assert not list(channel.glob(f"simple/*/*-{night(0)}-*.whl"))
    assert by_uv(channel, "pkg[device-all]")["pkg"] == night(1)
    assert by_pull(channel, trust, "pkg", "--gpu", "gfx90a,gfx1030")["pkg"] == night(1)


def test_the_time_of_a_prune_grows_with_the_channel_and_no_faster(rockpack, put, channel):
    """Building that many nights would take minutes, so they are copies of the first one's entries."""
    first = "1.dev99999"
    put("rocm", first)
    put("torch", first, f"rocm=={first}")
    put("vision", first, f"torch=={first}")
    put("app", first, f"rocm=={first}", "torch", "vision")
    pages = {path: json.loads(path.read_text()) for path in channel.glob("catalog/*.json")}

    def seconds_for(nights):
        for path, page in pages.items():
            text = json.dumps(page["files"][0])
            files = [json.loads(text.replace(first, f"1.dev{number}")) for number in range(nights)]
            path.write_text(json.dumps(page | {"files": files}))
            for file in files:
                (channel / file["path"]).touch()
                (channel / (file["path"] + ".sigstore.json")).touch()
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        said = rockpack("prune", "--from", "channel", "--keep", nights - 3, "--dry-run").stdout
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        assert "would prune 12 packages" in said
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    few = seconds_for(40)
    assert seconds_for(400) < 25 * few


def test_prune_keeps_a_release_whole(rockpack, put, installs):
    for number, pythons in enumerate([["cp311", "cp312"], ["cp312"]]):
        put("app", night(number), tags=tuple(f"{each}-{each}-linux_x86_64" for each in pythons))
    rockpack("prune", "--from", "channel", "--keep", "1")
    assert installs(f"app=={night(0)}", python=newer_python()) == {"app": night(0)}


def test_a_night_whose_pin_never_came_pushes_out_no_other(rockpack, put, installs):
    put("torch", night(0))
    for version in map(night, range(2)):
        put("vision", version, f"torch=={version}")
    rockpack("prune", "--from", "channel", "--keep", "1")
    assert installs("vision") == {"vision": night(0), "torch": night(0)}


def test_promote_takes_along_what_the_new_channel_lacks(put, promote, installs, tmp_path):
    put("base", "1.0", to="release")
    put("base", "2.0")
    for version in ["1.0", "2.0"]:
        put("torch", version, "base")
    put("vision", "1.0", "torch==1.0")
    before = folder_files(tmp_path / "release")
    assert "taking along simple/torch/torch-1.0" in promote("vision==1.0", "--dry-run").stderr
    assert folder_files(tmp_path / "release") == before
    assert "published 2 packages" in promote("vision==1.0").stdout
    assert installs("vision", tmp_path / "release") == {"vision": "1.0", "torch": "1.0", "base": "1.0"}


def test_promote_names_what_an_extra_would_lack(put, promote, installs, tmp_path):
    put("devel", "1.0")
    put("app", "1.0", "devel==1.0; extra == 'devel'")
    assert "app[devel] needs what stays behind: devel==1.0" in promote("app==1.0").stderr
    assert "warning" not in promote("1.0").stderr
    assert installs("app[devel]", tmp_path / "release") == {"app": "1.0", "devel": "1.0"}


def test_what_is_taken_along_keeps_its_version(put, promote, installs, tmp_path):
    put("torch", "1.0rc1")
    put("vision", "1.0rc1", "torch==1.0rc1")
    promote("vision==1.0rc1", "--version", "1.0")
    assert installs("vision", tmp_path / "release") == {"vision": "1.0", "torch": "1.0rc1"}


def test_promote_holds_back_what_would_not_install(rockpack, publish, put, promote, tmp_path):
    put("base", "1.0")
    torch = as_hip(build_pure(tmp_path / "torch", "torch", "1.0"), "gfx90a")
    publish(torch)
    put("vision", "1.0", "base", "torch==1.0")
    later = shutil.copytree(torch, tmp_path / "later")
    record_run(later, "torch", "gfx90a", ("kernel", "gpu", "failed"))
    assert (
        "it needs torch, which is held back" in promote("vision==1.0", "--evidence", later, status=5).stdout
    )
    rockpack("yank", "torch==1.0", "--from", "channel")
    assert "it needs " in promote("vision==1.0", status=5).stdout
    assert not (tmp_path / "release").exists()
