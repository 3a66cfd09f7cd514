"""Each rule of the search is checked against the real loader, and against what the rule says."""

import json
import shutil
from pathlib import Path

import pytest
import sweep
from elf_samples import AARCH64, compile_c, library

from kit.clients import environment
from kit.programs import ROCKPACK, run


@pytest.fixture
def place(tmp_path):
    """Puts copies of libleaf.so in these folders, and returns one more to link against."""
    leaf = library(tmp_path / "linked/libleaf.so", "-nostdlib")

    def copy_to(*folders):
        for folder in folders:
            (tmp_path / folder).mkdir(parents=True)
            shutil.copy(leaf, tmp_path / folder)
        return leaf

    return copy_to


def rpath(folders):
    return f"-Wl,--disable-new-dtags,-rpath,{folders}"


def runpath(folders):
    return f"-Wl,--enable-new-dtags,-rpath,{folders}"


def leaf_folder(root, launcher=(), **options):
    """The name of the folder in which both find libleaf.so, or None."""
    [ours] = json.loads(
        run(*launcher, ROCKPACK, "elf", "--json", "--print-resolved", root, **options).stdout
    )["files"]
    lines = run(
        *launcher, "env", "LD_TRACE_LOADED_OBJECTS=1", sweep.LOADER, root, status=None, **options
    ).stdout.splitlines()
    theirs = [line.split(" (0x")[0].split("=>")[-1].strip() for line in lines if "libleaf.so" in line]
    theirs = [Path(options.get("cwd", "/"), path).resolve() for path in theirs if path != "not found"]
    assert [Path(path).resolve() for path in ours["resolved"] if path.endswith("libleaf.so")] == theirs
    assert bool(theirs) != ("libleaf.so" in ours["not_found"])
    return theirs[0].parent.name if theirs else None


@pytest.mark.parametrize(("kind", "winner"), [(rpath, "own"), (runpath, "variable")])
def test_ld_library_path_comes_between_rpath_and_runpath(tmp_path, place, kind, winner):
    root = library(tmp_path / "libroot.so", place("own", "variable"), kind("$ORIGIN/own"))
    assert leaf_folder(root, env={"LD_LIBRARY_PATH": f"/nowhere;{tmp_path}/variable"}) == winner
    assert leaf_folder(root) == "own"


@pytest.mark.parametrize(
    ("kind", "middle_flags", "winner"),
    [
        (rpath, [], "inherited"),
        (runpath, [], None),
        (rpath, [runpath("/nowhere")], None),
        (rpath, [rpath("$ORIGIN/own")], "own"),
    ],
)
def test_only_an_rpath_is_inherited(tmp_path, place, kind, middle_flags, winner):
    middle = library(tmp_path / "middle/libmiddle.so", place("inherited", "middle/own"), *middle_flags)
    root = library(tmp_path / "libroot.so", middle, kind("$ORIGIN/middle:$ORIGIN/inherited"))
    assert leaf_folder(root) == winner


@pytest.mark.parametrize(
    ("written", "folder"),
    [
        ("${ORIGIN}/a", "a"),
        ("$ORIGIN/$LIB", "lib/x86_64-linux-gnu"),
        ("$ORIGIN/$ORIGINAL", "$ORIGINAL"),
        ("relative", "relative"),
    ],
)
def test_tokens_and_relative_folders(tmp_path, place, written, folder):
    root = library(tmp_path / "libroot.so", place(folder), runpath(written))
    assert leaf_folder(root, cwd=tmp_path) == Path(folder).name


def test_an_empty_part_is_the_working_folder(tmp_path, place):
    root = library(tmp_path / "libroot.so", place("here"), runpath("/nowhere:"))
    assert leaf_folder(root, cwd=tmp_path / "here") == "here"


def test_dot_dot_follows_a_symlinked_folder(tmp_path, place):
    library(tmp_path / "real/lib/libroot.so", place("real/deps", "deps"), runpath("$ORIGIN/../deps"))
    (tmp_path / "link").symlink_to("real/lib")
    assert leaf_folder(tmp_path / "link/libroot.so") == "deps"


def test_another_architecture_and_broken_symlinks_are_passed_over(tmp_path, place):
    library(tmp_path / "arm/libleaf.so", compiler=AARCH64)
    (tmp_path / "libleaf.so").symlink_to("nothing")
    root = library(tmp_path / "libroot.so", place("right"), runpath("$ORIGIN:$ORIGIN/arm:$ORIGIN/right"))
    assert leaf_folder(root) == "right"


def test_a_linker_script_ends_the_search(tmp_path, place):
    root = library(tmp_path / "libroot.so", place("right"), runpath("$ORIGIN:$ORIGIN/right"))
    (tmp_path / "libleaf.so").write_text("INPUT(libleaf.so.1)\n" * 10)
    assert leaf_folder(root) is None


def test_a_name_that_is_loaded_is_not_sought_again(tmp_path, place):
    leaf = place("first", "second")
    middle = library(tmp_path / "libmiddle.so", leaf, runpath("$ORIGIN/second"))
    root = compile_c(tmp_path / "main", "int main(void) {}", middle, leaf, runpath("$ORIGIN:$ORIGIN/first"))
    assert leaf_folder(root) == "first"


@pytest.mark.parametrize("cache_format", ["new", "compat"])
def test_the_loaders_cache(tmp_path, place, cache_format):
    root = library(tmp_path / "libroot.so", place("cached"))
    assert leaf_folder(root) is None
    private = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/var/cache"]
    run(*private, "/sbin/ldconfig", "-X", "-c", cache_format, "-C", tmp_path / "cache", tmp_path / "cached")
    assert leaf_folder(root, [*private, "--ro-bind", tmp_path / "cache", "/etc/ld.so.cache"]) == "cached"


def test_nodefaultlib(rockpack, tmp_path):
    root = library(tmp_path / "libroot.so", "-lm", "-Wl,-z,nodefaultlib")
    assert "libm.so.6" in sweep.trace(root).missing
    assert "libm.so.6 => not found" in rockpack("elf", "--print-resolved", root).stdout


def assert_sweeps_clean(roots, count):
    outcome = sweep.sweep(sweep.sample(roots, count, largest=3_000_000))
    assert outcome.faults == []
    assert min(outcome.counts["then strip"], outcome.counts["then patchelf"]) >= count * 2 // 3


def test_a_sample_of_the_system():
    assert_sweeps_clean(sweep.SYSTEM, 24)


@pytest.mark.full
@pytest.mark.parametrize("name", ["pytorch", "hip63"])
def test_a_sample_of_conda_forge(name):
    assert_sweeps_clean([environment(name)], 30)
