"""A fault of the machine is "not run", and leaves nothing on record against a sound package."""

import io
import json
import random
import shutil
import tarfile
from hashlib import sha256

import pytest

from kit.programs import PYTHON, ROCKPACK, only, run
from kit.releases import compiled
from kit.verifying import build, stored_evidence, verify, write_config
from kit.wheels import compile_library, compile_program, write_wheel

FILLS_THE_DISK = "python -c \"import os; open(os.environ['TMPDIR'] + '/big', 'wb').write(bytes(1 << 25))\""


def sound_wheel(folder):
    noise = {"sound/noise": random.Random(1).randbytes(3 << 20)}
    return write_wheel(folder / "in", "sound", (compiled() / "module").read_bytes(), noise)


@pytest.fixture
def sound(tmp_path):
    return build(tmp_path, sound_wheel(tmp_path))


def assert_is_unharmed(dist):
    outcomes = {check["outcome"] for each in stored_evidence(dist) for check in each["checks"]}
    assert "failed" not in outcomes and only(dist, "*.whl")
    verify(dist, "--level", "load")
    run(ROCKPACK, "status", dist)


def with_temporary_folder(folder, options):
    """The start of a command line under which TMPDIR is a new file system with these mount options."""
    folder.mkdir()
    script = 'mount -t tmpfs -o "$1" tmpfs "$TMPDIR" && shift && exec "$@"'
    return [
        "env",
        f"TMPDIR={folder}",
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        options,
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [("noexec", "no code can run from"), ("size=2m", "a disk is full"), ("nr_inodes=6", "a disk is full")],
)
def test_a_temporary_folder_that_is_unfit(sound, tmp_path, options, cause):
    under = with_temporary_folder(tmp_path / "mounted", options)
    report = verify(sound, under=under, status=4)
    assert cause in report.stderr and "TMPDIR" in report.stderr
    assert_is_unharmed(sound)


def test_a_full_disk_under_an_archive_that_stands_alone(sound, tmp_path):
    under = with_temporary_folder(tmp_path / "mounted", "size=2m")
    alone = shutil.copy(only(sound, "*.whl"), tmp_path)
    assert "a disk is full" in verify(alone, under=under, status=4).stderr


def test_a_test_that_fills_the_disk(sound, tmp_path):
    write_config(tmp_path, verify={"tests": [{"run": FILLS_THE_DISK}]})
    verify(sound, under=with_temporary_folder(tmp_path / "mounted", "size=16m"), cwd=tmp_path, status=4)
    assert_is_unharmed(sound)


def test_a_full_disk_does_not_excuse_an_earlier_failure(sound, tmp_path):
    write_config(tmp_path, verify={"tests": [{"run": "false"}, {"run": FILLS_THE_DISK}, {"run": "true"}]})
    under = with_temporary_folder(tmp_path / "mounted", "size=16m")
    assert verify(sound, under=under, cwd=tmp_path, status=3).check("test: false")["outcome"] == "failed"


@pytest.mark.unsanitized
def test_too_few_descriptors(tmp_path):
    wheel = sound_wheel(tmp_path)
    ends = {}
    for limit in range(8, 24):
        dist = tmp_path / f"dist{limit}"
        words = ["build", wheel, "-o", dist, "--python", PYTHON, "--no-cache"]
        ends[limit] = run("prlimit", f"--nofile={limit}", ROCKPACK, *words, status=(0, 1, 2, 4)).returncode
        if ends[limit] == 4:
            assert_is_unharmed(dist)
    assert 4 in ends.values(), ends


def python_that_needs_a_library(folder):
    """An interpreter with no RPATH, as GitHub's setup-python and a cluster's modules have them."""
    source = "#include <Python.h>\nint start(int count, char** words) { return Py_BytesMain(count, words); }"
    flags = ["-I/usr/include/python3.11", "-lpython3.11", "-Wl,-soname,libstart.so"]
    library = compile_library(folder / "libraries/libstart.so", source, *flags)
    main = "int start(int, char**);\nint main(int count, char** words) { return start(count, words); }"
    return compile_program(folder / "bin/python3.11", main, library), {"LD_LIBRARY_PATH": library.parent}


def test_a_python_that_needs_ld_library_path_works(sound, tmp_path):
    python, env = python_that_needs_a_library(tmp_path / "python")
    test = {"run": "python -c 'import sound'", "isolate": True, "env": {"LD_LIBRARY_PATH": "/own"}}
    write_config(tmp_path, verify={"tests": [test]})
    report = verify(sound, "--level", "load", python=python, env=env, cwd=tmp_path)
    assert set(report.outcomes("load").values()) == {"passed"} and report.check("imports")


def test_that_python_lends_the_package_no_other_library(tmp_path):
    python, env = python_that_needs_a_library(tmp_path / "python")
    compile_library(env["LD_LIBRARY_PATH"] / "libforgotten.so", "")
    files = {"pkg/__init__.py": b"import ctypes\nctypes.CDLL('libforgotten.so')\nfrom ._core import probe\n"}
    wheel = write_wheel(tmp_path, "pkg", (compiled() / "module").read_bytes(), files)
    assert "libforgotten.so" in verify(wheel, "--level", "load", python=python, env=env, status=3).stderr


def test_an_interpreter_that_cannot_start(sound, tmp_path):
    source = """
        #include <Python.h>
        int main(int count, char** words) {
          if (getenv("SITE_LICENCE")) return Py_BytesMain(count, words);
          return fputs("no licence\\n", stderr), 1;
        }"""
    python = compile_program(tmp_path / "bin/python3.11", source, "-I/usr/include/python3.11", "-lpython3.11")
    write_config(tmp_path, verify={"tests": [{"run": "sh -c 'python -V'"}]})
    report = verify(sound, "--level", "load", python=python, env={"SITE_LICENCE": 1}, cwd=tmp_path, status=4)
    assert "no licence" in report.check("imports")["summary"]
    assert_is_unharmed(sound)


def test_a_dependency_that_is_not_installed_though_the_host_has_its_library(tmp_path):
    source = 'extern "C" int omp_get_max_threads();\nint count() { return omp_get_max_threads(); }'
    library = compile_library(tmp_path / "libp.so.1", source, "-lgomp", "-Wl,-rpath,$ORIGIN").read_bytes()
    path = {"_path": "lib/libp.so.1", "path_type": "hardlink", "sha256": sha256(library).hexdigest()}
    index = {"name": "p", "version": "1.0", "build": "0", "build_number": 0, "subdir": "linux-64"}
    files = {
        "info/index.json": json.dumps(index | {"depends": ["libgomp"]}).encode(),
        "info/paths.json": json.dumps(
            {"paths_version": 1, "paths": [path | {"size_in_bytes": len(library)}]}
        ).encode(),
        "lib/libp.so.1": library,
    }
    with tarfile.open(tmp_path / "p-1.0-0.tar.bz2", "w:bz2") as archive:
        for name, data in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(data)
            archive.addfile(member, io.BytesIO(data))
    report = verify(tmp_path / "p-1.0-0.tar.bz2", "--level", "load", env={"CONDA_PREFIX": None}, status=4)
    assert report.outcomes("load") == {"dependencies": "not_run"}
    assert "libgomp" in report.check("dependencies")["summary"]


@pytest.mark.parametrize(
    "words",
    [
        "No space left on device",
        "Disk quota exceeded",
        "Too many open files in system",
        "No module named 'x'",
    ],
)
def test_a_tests_words_do_not_excuse_its_failure(sound, tmp_path, words):
    write_config(
        tmp_path, verify={"tests": [{"name": "own", "run": ["sh", "-c", 'echo "$0"; false', words]}]}
    )
    assert verify(sound, cwd=tmp_path, status=3).check("test: own")["outcome"] == "failed"
