"""The verifier installs packages that other tools made as conda would, and safely."""

import hashlib
import io
import json
import tarfile
from contextlib import nullcontext

import pytest

from kit.clients import client, conda_install
from kit.conda import write_config, write_files
from kit.programs import only, run

PLACEHOLDER = "/build" + "/placeholder" * 20
INDEX = {"name": "other", "version": "1.0", "build": "0", "build_number": 0, "subdir": "linux-64"}
COPY_OUT = 'sh -c \'cp -a "$ROCKPACK_PREFIX" installed && printf %s "$ROCKPACK_PREFIX" > prefix\''


def tar_bz2(folder, files, listed=None, info=None, **index):
    """`files` has bytes, or a link's target as text. `listed` changes rows of paths.json, or drops them."""
    rows = {
        path: {"path_type": "softlink"}
        if isinstance(data, str)
        else {"path_type": "hardlink", "sha256": hashlib.sha256(data).hexdigest(), "size_in_bytes": len(data)}
        for path, data in files.items()
    }
    for path, change in (listed or {}).items():
        rows[path] = None if change is None else rows.get(path, {}) | change
    texts = {
        "index.json": json.dumps(INDEX | index),
        "paths.json": json.dumps(
            {"paths_version": 1, "paths": [{"_path": path} | row for path, row in rows.items() if row]}
        ),
        **(info or {}),
    }
    members = {f"info/{name}": text.encode() for name, text in texts.items() if text is not None} | files
    package = folder / "other-1.0-0.tar.bz2"
    with tarfile.open(package, "w:bz2") as archive:
        for path, data in members.items():
            member = tarfile.TarInfo(path)
            if isinstance(data, str):
                member.type, member.linkname = tarfile.SYMTYPE, data
                archive.addfile(member)
            else:
                member.size, member.mode = len(data), 0o755 if data.startswith(b"#!") else 0o644
                archive.addfile(member, io.BytesIO(data))
    return package


@pytest.fixture
def install(rockpack, tmp_path):
    """Returns a copy of the prefix, and where the prefix was."""

    def verify(package, *commands):
        write_config(tmp_path, verify={"tests": [{"run": command} for command in [*commands, COPY_OUT]]})
        rockpack("verify", package, "--level", "load")
        return tmp_path / "installed", (tmp_path / "prefix").read_bytes()

    return verify


def test_a_package_of_rattler_build_gets_its_prefix(install, tmp_path):
    script = 'mkdir $PREFIX/etc; cd $PREFIX/etc; echo "root=$PREFIX" > text; ln -s text link\n'
    script += 'printf "a\\0%s/x:%s/y\\0end" $PREFIX $PREFIX > binary'
    recipe = {"package": {"name": "other", "version": "1.0"}, "build": {"script": script}}
    write_files(tmp_path, {"recipe/recipe.yaml": json.dumps(recipe), "empty/noarch/repodata.json": "{}"})
    run(
        client("rattler-build"),
        "build",
        "-r",
        "recipe",
        "-c",
        "./empty",
        cwd=tmp_path,
        env={"HOME": tmp_path},
    )
    root, prefix = install(only(tmp_path, "output/linux-64/*.conda"))
    assert (root / "etc/link").is_symlink()
    assert (root / "etc/text").read_bytes() == b"root=" + prefix + b"\n"
    assert (root / "etc/binary").read_bytes() == b"a\0" + (prefix + b"/x:" + prefix + b"/y").ljust(
        2 * 255 + 5, b"\0"
    ) + b"\0end"


def test_noarch_python_gets_site_packages_and_commands(install, tmp_path):
    files = {
        "site-packages/other.py": b"def main():\n    open('called', 'w').write('yes')\n",
        "python-scripts/script": b"#!/bin/sh\n",
    }
    link = json.dumps({"noarch": {"type": "python", "entry_points": ["other-tool = other:main"]}})
    old = tar_bz2(tmp_path, files, info={"link.json": link}, noarch="python", depends=["python >=3.8"])
    run(client("cph"), "transmute", old, ".conda", "--out-folder", tmp_path)
    root, _ = install(tmp_path / "other-1.0-0.conda", "other-tool", "script")
    assert only(root, "lib/python3.*/site-packages/other.py")
    assert (tmp_path / "called").read_text() == "yes"


def test_the_lists_of_old_packages_are_read(install, tmp_path):
    files = {"a b": b"/opt/anaconda1anaconda2anaconda3/x", "c": f"{PLACEHOLDER}\0".encode()}
    info = {"paths.json": None, "files": "a b\nc\n", "has_prefix": f'"a b"\n{PLACEHOLDER} binary c\n'}
    root, prefix = install(tar_bz2(tmp_path, files, info=info))
    assert (root / "a b").read_bytes() == prefix + b"/x"
    assert (root / "c").read_bytes() == prefix.ljust(len(PLACEHOLDER) + 1, b"\0")


def test_placeholders_are_found_across_blocks_and_long_shebangs_go_through_env(install, tmp_path):
    files = {
        "big": f"{PLACEHOLDER}/x\n".encode() * 20_000,
        "bin/tool": f"#!{PLACEHOLDER}/{'d' * 120}/sh -e\n".encode(),
    }
    root, prefix = install(
        tar_bz2(tmp_path, files, {path: {"prefix_placeholder": PLACEHOLDER} for path in files})
    )
    assert set((root / "big").read_bytes().splitlines()) == {prefix + b"/x"}
    assert (root / "bin/tool").read_text() == "#!/usr/bin/env sh -e\n"


def test_disagreement_with_paths_json_fails_the_check(rockpack, tmp_path):
    listed = {
        "size": {"size_in_bytes": 9},
        "digest": {"sha256": "0" * 64},
        "extra": None,
        "gone": {"path_type": "hardlink"},
    }
    package = tar_bz2(tmp_path, dict.fromkeys(["size", "digest", "extra"], b"x"), listed)
    errors = rockpack("verify", package, "--level", "static", status=3).stderr
    for problem in ["size has 1 bytes", "digest does not have", "extra is not listed", "gone is listed"]:
        assert problem in errors


@pytest.mark.parametrize(
    "fault",
    ["path", "listed folder", "through a link", "through a moved link", "command", "no room", "index"],
)
def test_a_bad_package_is_refused_and_writes_nothing_outside(rockpack, tmp_path, fault):
    outside = tmp_path / "outside"
    outside.mkdir()
    climb = "../" * 20 + str(outside).lstrip("/")
    link = json.dumps({"noarch": {"entry_points": [f"{climb}/tool = a:b"]}})
    arguments, message = {
        "path": ({"files": {f"{climb}/file": b"x"}}, "outside/file"),
        "listed folder": (
            {"files": {}, "listed": {f"{climb}/d": {"path_type": "directory"}}},
            "outside the prefix",
        ),
        "through a link": ({"files": {"lib": str(outside), "lib/file": b"x"}}, "lib"),
        "through a moved link": (
            {"files": {"lib": str(outside), "site-packages/a.py": b""}},
            "leads out of the prefix",
        ),
        "command": ({"files": {}, "info": {"link.json": link}}, "its name is a path"),
        "no room": (
            {"files": {"a": b"/p\0"}, "listed": {"a": {"prefix_placeholder": "/p", "file_mode": "binary"}}},
            "room for a prefix of 2",
        ),
        "index": ({"files": {}, "info": {"index.json": "[]"}}, "info/index.json is malformed"),
    }[fault]
    result = rockpack("verify", tar_bz2(tmp_path, noarch="python", **arguments), status=None)
    assert result.returncode in (1, 3)
    assert message in result.stderr
    assert not list(outside.iterdir())


FAULTS = {
    "": {},
    "has no build_number": {"info": {"index.json": json.dumps(INDEX).replace("build_number", "other")}},
    "refuse the name 'Other'": {"name": "Other"},
    "would be taken for the record": {"files": {"conda-meta/x.json": b"{"}},
    "a path on the build machine": {"files": {"share/link": "/build/absent"}},
    "begins with #!python": {"files": {"bin/tool": b"#!python\n"}},
}


@pytest.mark.parametrize("fault", FAULTS)
def test_verify_fails_what_conda_refuses_or_leaves_broken(rockpack, tmp_path, fault):
    arguments = {"files": {}} | FAULTS[fault]
    arguments["files"] = {"bin/tool": b"#!/bin/sh\n", "share/later": "from-a-dependency"} | arguments["files"]
    package = tar_bz2(tmp_path, **arguments)
    with tarfile.open(package) as archive:
        index = json.load(archive.extractfile("info/index.json"))
    name = f"{index['name']}-1.0-0.tar.bz2"
    page = json.dumps({"packages": {name: index | {"size": package.stat().st_size}}})
    channel = write_files(
        tmp_path / "channel", {"noarch/repodata.json": "{}", "linux-64/repodata.json": page}
    )
    package = package.rename(channel / "linux-64" / name)
    said = rockpack("verify", package, "--level", "static", status=3 if fault else 0).stderr
    assert fault in said
    with pytest.raises((AssertionError, FileNotFoundError)) if fault else nullcontext():
        run(conda_install(tmp_path / "env", channel.as_uri(), index["name"]) / "bin/tool")
