"""What file systems, archivers and people leave in a dist does no harm."""

import json
import shutil

import pytest

from kit.cases import case
from kit.conda import records
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.projects import write_config

APPLE_DOUBLE = b"\0\5\x16\7\0\2\0\0Mac OS X        \0\2" + bytes(100)
# Root can read any folder, but not from a user namespace in which it is someone else.
AS_A_USER = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]
BUILD = ["--format", "wheel,conda", "--verify", "load", "--python", PYTHON]


def put(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def apple_doubles(dist):
    for path in list(dist.rglob("*")):
        put(path.with_name("._" + path.name), APPLE_DOUBLE)


def finder_files(dist):
    for folder in [dist, dist / "manifest", dist / "evidence", dist / "conda/linux-64"]:
        put(folder / ".DS_Store", b"\0\0\0\1Bud1")


def zip_leftovers(dist):
    for path in list(dist.glob("*/*.json")):
        put(dist / "__MACOSX" / path.parent.name / ("._" + path.name), APPLE_DOUBLE)


def lost_and_found(dist):
    (dist / "lost+found").mkdir(mode=0)
    assert "Permission denied" in run(*AS_A_USER, "ls", dist / "lost+found", status=2).stderr


def copied_record(dist):
    record = only(dist, "manifest/*.whl.json")
    shutil.copy(record, record.with_name(record.stem + " copy.json"))
    # A copy is stale as soon as its package is built again.
    stale = json.loads(only(dist, "manifest/*.conda.json").read_text())
    stale["archive"]["sha256"] = "0" * 64
    put(dist / "manifest/old.json", json.dumps(stale).encode())


STRAYS = {
    "manifest/._x.json": lambda dist: put(dist / "manifest/._x.json", APPLE_DOUBLE),
    "evidence/._x.json": lambda dist: put(dist / "evidence/._x.json", APPLE_DOUBLE),
    "._ beside each file": apple_doubles,
    ".DS_Store": finder_files,
    "__MACOSX": zip_leftovers,
    "lost+found": lost_and_found,
    "manifest/x.json/": lambda dist: (dist / "manifest/x.json").mkdir(),
    "evidence/x.json/": lambda dist: (dist / "evidence/x.json").mkdir(),
    "manifest/notes.json": lambda dist: put(dist / "manifest/notes.json", b'{"kind": "notes", "schema": 9}'),
    "manifest/notes.v1.json": lambda dist: put(dist / "manifest/notes.v1.json", b'{"ticket": 7}'),
    "evidence/notes.json": lambda dist: put(dist / "evidence/notes.json", b'{"ticket": 7}'),
    "a copy of a record": copied_record,
}


@pytest.fixture(scope="module")
def clean_dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clean")
    run(ROCKPACK, "build", case("cpu_only"), *BUILD, cwd=folder)
    return folder / "dist"


@pytest.fixture
def dist(clean_dist, tmp_path):
    return shutil.copytree(clean_dist, tmp_path / "dist")


@pytest.mark.parametrize("stray", STRAYS)
def test_every_command_sees_the_packages_and_nothing_else(dist, key, tmp_path, stray):
    def report(*words):
        return json.loads(run(*AS_A_USER, ROCKPACK, *words, "--json", cwd=tmp_path).stdout)

    STRAYS[stray](dist)
    assert len(report("status", "dist")["rows"]) == 2
    assert len(report("inspect", "dist")["packages"]) == 2
    (package,) = report("inspect", only(dist, "cpu_only-*.whl"))["packages"]
    assert package["evidence"]
    assert len(report("verify", "dist", "--level", "load", "--python", PYTHON)["evidence"]) == 2

    assert len(report("build", case("helper"), *BUILD)["artifacts"]) == 2
    assert sorted(each["name"] for each in records(dist / "conda").values()) == ["cpu-only", "helper"]
    assert [each["upload"] for each in report("publish", "dist", "--key", key)["packages"]] == ["uploaded"] * 4

    write_config(tmp_path, verify={"runners": {"gfx90a": "big"}, "tests": [{"run": "true", "needs": "gpu"}]})
    assert sum(len(job["files"]) for job in report("matrix", "dist")["include"]) == 4


DAMAGES = {
    "cut short": lambda data: data[: len(data) // 2],
    "empty": lambda data: b"",
    "zeros": lambda data: bytes(len(data)),
    "without its keys": lambda data: json.dumps({k: json.loads(data)[k] for k in ["kind", "schema"]}).encode(),
}


@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_evidence_holds_its_package_alone(rockpack, publish, dist, tmp_path, damage):
    file = only(dist, "evidence/*.whl.*.json")
    rockpack("verify", dist, "--level", "load", "--python", PYTHON)
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert file.name in rockpack("status", dist, "--waive", "none=no matter", status=5).stdout
    publish(dist, status=5)
    assert list(tmp_path.glob("channel/**/cpu*.conda")) and not list(tmp_path.glob("channel/**/cpu*.whl"))


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_record_is_still_an_error(rockpack, publish, dist, tmp_path, damage):
    file = only(dist, "manifest/*.whl.json")
    file.write_bytes(DAMAGES[damage](file.read_bytes()))
    assert file.name in rockpack("status", dist, status=1).stderr
    assert file.name in publish(dist, status=1).stderr
    assert not list(tmp_path.glob("channel/**/cpu*"))


@pytest.mark.unsanitized
@pytest.mark.parametrize("place", ["trace.json", "manifest/trace.json", "evidence/trace.json"])
@pytest.mark.parametrize("size", [200_000_000, 1 << 30])
def test_a_large_json_file_of_another_program_is_not_held_in_memory(rockpack, dist, place, size):
    with open(dist / place, "w") as trace:
        trace.write('{"traceEvents": [')
        trace.truncate(size)
    result = run("time", "--format=%M", ROCKPACK, "status", dist)
    assert int(result.stderr.split()[-1]) < 100_000
