"""Plugins as outsiders build them: old headers, other compilers, and mistakes."""

import json
import re
import zipfile
from pathlib import Path

import pytest

from kit.cases import case
from kit.programs import only, run
from kit.store import BUILD, SOURCE

# Frozen: plugins built against it exist, so this copy is never edited.
VERSION_1 = Path(__file__).with_name("version_1")


def compile_listing(output, *flags):
    source = VERSION_1 / "listing.c"
    run(
        "gcc",
        "-std=c99",
        "-pedantic-errors",
        "-shared",
        "-fPIC",
        f"-I{VERSION_1}",
        source,
        "-o",
        output,
        *flags,
    )
    return output


@pytest.fixture(scope="module")
def listing(tmp_path_factory):
    return compile_listing(tmp_path_factory.mktemp("plugin") / "listing.so")


@pytest.fixture
def build(rockpack, tmp_path):
    (tmp_path / "notes").write_text("seven")

    def build(plugin, name="listing", status=0, **options):
        package = {"name": "notes", "files": {"notes": "share/"}, "options": {name: options}}
        config = {"schema": 1, "version": "1", "formats": [name], "packages": [package]}
        (tmp_path / "rockpack.yaml").write_text(json.dumps(config))
        return rockpack("build", "--plugin", plugin, "--verify", "static", status=status).stderr

    return build


def test_a_plugin_of_version_1_loads(build, listing, tmp_path):
    build(listing, width=3)
    with zipfile.ZipFile(tmp_path / "dist/out.listing") as archive:
        assert archive.read("share/notes") == b"seven"


def declarations(header):
    """The members of each struct and enum, without comments or spacing."""
    text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
    bodies = re.findall(r"(?:struct|enum) (rockpack_\w+) \{(.*?)\}", text, flags=re.S)
    return {name: "".join(body.split()) for name, body in bodies}


def test_the_header_has_only_grown_at_the_ends():
    today = declarations(SOURCE / "plugins/sdk/include/rockpack/plugin.h")
    frozen = declarations(VERSION_1 / "rockpack/plugin.h")
    assert "rockpack_host" in frozen
    assert {name: today[name][: len(body)] for name, body in frozen.items()} == frozen


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("escape", "'a/../../outside', outside the package"),
        ("twice", "two files for the path share/./notes"),
        ("folder", "has share both as a file and as a folder"),
        ("entry", "takes more from entry 1, which the payload lacks"),
        ("fail", "out of ink\n  note: from the listing format, {plugin}\n  help: refill"),
        ("silent", "the listing format hands over no archive\n  help: this is a fault in {plugin}"),
        ("range", "past the end"),
    ],
)
def test_a_plugins_fault_is_a_clear_error_and_leaves_no_file(build, listing, tmp_path, fault, message):
    assert message.format(plugin=listing) in build(listing, fault=fault, status=1)
    assert not [*tmp_path.glob("dist/*.listing"), *tmp_path.glob("dist/.*")]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"widht": 1}, "did you mean 'width'?"),
        ({"width": "wide"}, "wide"),
        ({"fault": "escap"}, "not one of: escape, twice"),
    ],
)
def test_options_are_checked_against_their_specs(build, listing, options, message):
    assert message in build(listing, status=2, **options)


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("-DABI_VERSION=2", "needs plugin ABI 2, and this rockpack has ABI 1"),
        ("-Drockpack_plugin_entry=other", "has no entry point rockpack_plugin_entry"),
    ],
)
def test_a_plugin_that_cannot_be_used_says_why(build, tmp_path, flag, message):
    assert message in build(compile_listing(tmp_path / "bad.so", flag), status=1)


def test_a_plugin_is_a_path_and_is_never_searched_for(build, tmp_path):
    assert f"cannot load the plugin {tmp_path}/libm.so.6" in build("libm.so.6", status=1)


@pytest.mark.parametrize(("name", "pattern"), [("wheel", "*.whl"), ("conda", "conda/*/*.conda")])
def test_a_built_in_format_gives_the_same_bytes_as_a_file(rockpack, tmp_path, name, pattern):
    plugin = BUILD / f"plugins/{name}.so"
    words = ["build", case("helper"), "--format", name, "--verify", "static", "--no-cache"]
    rockpack(*words, "-o", "inside")
    loaded = rockpack(*words, "-o", "outside", "--plugin", plugin, env={"LD_DEBUG": "files"})
    assert f"calling init: {plugin}" in loaded.stderr
    assert only(tmp_path / "inside", pattern).read_bytes() == only(tmp_path / "outside", pattern).read_bytes()


def test_a_plugin_takes_the_place_of_a_built_in_format(rockpack, tmp_path):
    plugin = BUILD / "plugins/wheel.so"
    config = {
        "schema": 1,
        "options": {"wheel": {"platform": "win32"}},
        "packages": [{"wheel": str(case("helper"))}],
    }
    (tmp_path / "rockpack.yaml").write_text(json.dumps(config))
    assert f"from the wheel format, {plugin}" in rockpack("build", "--plugin", plugin, status=1).stderr


def test_clang_builds_a_plugin_against_the_installed_sdk(build, tmp_path):
    run("cmake", "--install", BUILD, "--component", "sdk", "--prefix", tmp_path / "sdk")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(joined CXX)\nfind_package(rockpack 0.1 REQUIRED)\n"
        f'rockpack_add_plugin(joined "{Path(__file__).with_name("joined.cc")}")\n'
    )
    flags = [f"-DCMAKE_PREFIX_PATH={tmp_path}/sdk", "-DCMAKE_CXX_COMPILER=clang++-19"]
    run("cmake", "-S", tmp_path, "-B", tmp_path / "out", *flags, "-DCMAKE_CXX_FLAGS=-Wall -Werror")
    run("cmake", "--build", tmp_path / "out")
    plugin = tmp_path / "out/joined.so"
    assert run("nm", "-Dj", "--defined-only", plugin).stdout == "rockpack_plugin_entry\n"

    build(plugin, "joined", heading="contents")
    assert (tmp_path / "dist/notes.joined").read_text() == "contents\nseven"
    assert "a heading is one line\n" in build(plugin, "joined", heading="a\nb", status=1)
