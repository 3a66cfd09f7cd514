"""The simple index and a change of version, through a channel in a folder."""

import hashlib
import html
import json
import re
import zipfile

import pytest

from kit.clients import client, pip_install, uv_install
from kit.programs import only, run
from kit.wheels import write_wheel


@pytest.fixture
def publish(rockpack, tmp_path):
    rockpack("keygen", "release")

    def publish(*wheels, **settings):
        packages = [{"wheel": str(wheel), **settings} for wheel in wheels]
        (tmp_path / "rockpack.yaml").write_text(json.dumps({"schema": 1, "packages": packages}))
        dist = "dist-" + wheels[0].stem
        rockpack("build", "-o", dist, "--verify", "load")
        rockpack("publish", dist, "--to", "channel", "--key", "release.key")

    return publish


def pure(tmp_path, version, name="my_pure", **more):
    return write_wheel(tmp_path / "in", name, None, version=version, tag="py3-none-any", **more)


def installed_version(python):
    code = "import importlib.metadata as m; print(m.version('my-pure'))"
    return run(python, "-c", code).stdout.strip()


def index_url(tmp_path, channel="channel"):
    return ["--index-url", (tmp_path / channel / "simple").as_uri()]


@pytest.mark.parametrize("install", [pip_install, uv_install])
def test_clients_install_from_the_index(publish, tmp_path, install):
    publish(pure(tmp_path, "1.0.dev0+gab12", metadata="Requires-Python: >=3.9,<4\n"))
    python = install(tmp_path / "venv", *index_url(tmp_path), "my-pure==1.0.dev0+gab12")
    assert installed_version(python) == "1.0.dev0+gab12"

    folder = tmp_path / "channel/simple/my-pure"
    wheel, page = only(folder, "*.whl"), (folder / "index.html").read_text()
    metadata = zipfile.ZipFile(wheel).read("my_pure-1.0.dev0+gab12.dist-info/METADATA")
    assert only(folder, "*.whl.metadata").read_bytes() == metadata
    assert f'%2Bgab12-py3-none-any.whl#sha256={hashlib.sha256(wheel.read_bytes()).hexdigest()}"' in page
    assert f'data-core-metadata="sha256={hashlib.sha256(metadata).hexdigest()}"' in page
    assert 'data-requires-python="&gt;=3.9,&lt;4"' in page
    assert 'href="my-pure/"' in (folder.parent / "index.html").read_text()


def test_a_yank_stays_text_and_outlasts_publishing_again(publish, rockpack, tmp_path):
    publish(pure(tmp_path, "1.0"))
    publish(pure(tmp_path, "2.0"))
    reason = 'it "broke" <a href=x>all</a>'
    rockpack("yank", "my-pure==2.0", "--from", "channel", "--reason", "a first reason")
    rockpack("yank", "my-pure==2.0", "--from", "channel", "--reason", reason)
    publish(pure(tmp_path, "2.0"))
    page = (tmp_path / "channel/simple/my-pure/index.html").read_text()
    assert [html.unescape(text) for text in re.findall('data-yanked="(.*?)"', page)] == [reason]
    assert page.count("<a ") == 2
    assert installed_version(pip_install(tmp_path / "venv", *index_url(tmp_path), "my-pure")) == "1.0"


def test_another_tools_links_are_kept(publish, tmp_path):
    page = tmp_path / "channel/simple/my-pure/index.html"
    page.parent.mkdir(parents=True)
    attributes = "href='../../old/my_pure-0.1.tar.gz' data-requires-python=\">=3.6\""
    page.write_text(f"<html><body><article><A\n{attributes}>my_pure-0.1.tar.gz</A></article></body></html>")
    publish(pure(tmp_path, "1.0"))
    assert f"<a {attributes}>my_pure-0.1.tar.gz</a>" in page.read_text()
    assert ">my_pure-1.0-py3-none-any.whl</a>" in page.read_text()


def test_a_new_version_reaches_names_pins_and_version_files(publish, rockpack, tmp_path):
    extra = {
        "my_pure/version.py": b'VERSION = "1.0rc1"\nOTHERS = "1.0rc10", "11.0rc1"\n',
        "my_pure/history.txt": b"1.0rc1",
        "my_pure-1.0rc1.data/scripts/hello": b"#!python\nprint('hello')\n",
    }
    requires = 'Requires-Dist: base==1.0rc1\nRequires-Dist: other==1.0rc1; extra == "more"\n'
    wheels = pure(tmp_path, "1.0rc1", extra=extra, metadata=requires), pure(tmp_path, "1.0rc1", "base")
    publish(*wheels, version_files=["*/version.py"])
    keys = ["--key", "release.key", "--trust", "release.pub"]
    rockpack("promote", "1.0rc1", "--from", "channel", "--to", "final", "--version", "1.0", *keys)

    wheel = tmp_path / "final/simple/my-pure/my_pure-1.0-py3-none-any.whl"
    run(client("wheel"), "unpack", wheel, "-d", tmp_path)
    root = tmp_path / "my_pure-1.0"
    assert (root / "my_pure/version.py").read_text() == 'VERSION = "1.0"\nOTHERS = "1.0rc10", "11.0rc1"\n'
    assert (root / "my_pure/history.txt").read_text() == "1.0rc1"
    assert (
        requires.replace("base==1.0rc1", "base==1.0") in (root / "my_pure-1.0.dist-info/METADATA").read_text()
    )
    python = uv_install(tmp_path / "venv", *index_url(tmp_path, "final"), "my-pure")
    assert installed_version(python) == "1.0"
    assert run(python.with_name("hello")).stdout == "hello\n"
