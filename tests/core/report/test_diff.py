import json
import shutil

import pytest

from kit.cases import case
from kit.programs import ROCKPACK, only, run
from kit.releases import build_tool, build_wheel, night
from kit.splitting import GPUS, build_split
from kit.wheels import compile_module, library, write_wheel


@pytest.fixture
def diff(rockpack):
    return lambda *words, **options: json.loads(rockpack("diff", *words, "--json", **options).stdout)[
        "packages"
    ]


def changes(entries):
    return {each["name"]: (each["old"], each["new"]) for each in entries}


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    """Two dists of `app`, in both formats. The second has a newer library, and less of some things."""
    folder = tmp_path_factory.mktemp("two")
    sources = [
        'extern "C" int seven() { return 7; } int gone(int) { return 1; }',
        'extern "C" int seven() { return 7; }',
    ]
    for number, source in enumerate(sources, 1):
        work = folder / f"work{number}"
        link = library(work, f"libseven.so.{number}", source)
        files = {"app/same.py": b"", "app/edited.py": b"x = %d" % number, f"app/only{number}.py": b""}
        module = compile_module(work, 'extern "C" int seven();', "seven()", *link)
        needs = f"Requires-Dist: numpy>={number}\nRequires-Dist: six\n"
        wheel = write_wheel(work, "app", module, files, version=night(number), metadata=needs)
        flags = [
            "--format",
            "wheel,conda",
            "--verify",
            "static",
            "--plat",
            f"manylinux_2_{33 + number}_x86_64",
        ]
        (work / "rockpack.yaml").write_text("options: {wheel: {only_platform: true}}")
        run(ROCKPACK, "build", wheel, *flags, "-o", folder / str(number), cwd=work)
    return folder / "1", folder / "2"


def test_two_wheels(rockpack, diff, two):
    wheels = [only(dist, "*.whl") for dist in two]
    (found,) = diff(*wheels)
    files = changes(found["files"])
    assert (files["app/only1.py"], files["app/only2.py"], files["app/edited.py"]) == (
        (0, None),
        (None, 0),
        (5, 5),
    )
    assert "app/same.py" not in files
    assert [name for name, sizes in files.items() if None in sizes] == ["app/only1.py", "app/only2.py"]
    assert changes(found["requirements"]) == {"numpy": ("numpy>=1", "numpy>=2")}
    assert changes(found["bundled"]) == {"libseven.so.*": ("1", "2")}
    assert found["lost_symbols"] == {"app.libs/lib/libseven.so.*": ["gone(int)"]}
    assert (found["old"]["glibc"], found["new"]["glibc"]) == ("2.34", "2.35")
    text = " ".join(rockpack("diff", *wheels).stdout.split())
    assert "symbol gone(int)" in text and "platform manylinux_2_34_x86_64 manylinux_2_35_x86_64" in text


def test_dists_are_paired_by_format_and_one_file_with_its_like(diff, two, tmp_path):
    more = build_wheel(shutil.copytree(two[1], tmp_path / "more"), "other")
    pairs = [(each["old"] and each["old"]["format"], each["new"]["format"]) for each in diff(two[0], more)]
    assert sorted(pairs, key=str) == [("conda", "conda"), ("wheel", "wheel"), (None, "wheel")]
    assert [each["new"] for each in diff(more, two[0])][-1] is None
    (conda,) = diff(only(two[0], "conda/*/*.conda"), more)
    assert list(conda["lost_symbols"].values()) == [["gone(int)"]]


def test_a_dist_does_not_differ_from_itself(rockpack, dist):
    assert rockpack("diff", dist, dist).stdout.count("nothing has changed") == 4


@pytest.mark.parametrize("flags", [[], ["--split-gpus"]])
def test_gpus_and_their_sizes(diff, tmp_path, flags):
    for name, gpus in [("old", GPUS[:2]), ("new", GPUS[1:])]:
        (tmp_path / name).mkdir()
        build_split(tmp_path / name, *flags, "--gpu", ",".join(gpus))
    (host,) = [each for each in diff("old/dist", "new/dist") if each["new"] and each["new"]["name"] == "pkg"]
    assert (host["lost_gpus"], host["new_gpus"]) == ([GPUS[0]], [GPUS[2]])
    sizes = changes(host["device_code"]["pkg/_core.abi3.so"])
    assert sizes[GPUS[0]][0] > 1000 and sizes[GPUS[0]][1] is None and sizes[GPUS[2]][0] is None
    assert [each for each in host["files"] if "rockpack" in each["name"] and None in each.values()] == []


def test_the_versions_of_the_packages_that_libraries_came_from(rockpack, diff, tmp_path):
    rockpack(
        "build",
        case("kernel_only"),
        "--verify",
        "static",
        "--format",
        "wheel,conda",
        "--compression",
        "fast",
        "-o",
        "with",
    )
    rockpack(
        "build",
        case("kernel_only"),
        "--verify",
        "static",
        "--format",
        "wheel,conda",
        "--runtime",
        "system",
        "-o",
        "without",
    )
    version = run("dpkg-query", "--show", "--showformat=${Version}", "libnuma1").stdout
    assert [changes(each["bundled"])["libnuma1"] for each in diff("with", "without")] == [(version, None)] * 2


def test_releases_of_a_channel(rockpack, diff, publish, bucket, tmp_path):
    dists = [build_tool(tmp_path / str(number), night(number)) for number in range(3)]
    channel = ["--from", bucket.s3()]
    assert [each["old"] for each in diff("previous", dists[0], *channel, env=bucket.env())] == [None] * 4
    for dist in dists[:2]:
        publish(dist, "--to", bucket.s3(), env=bucket.env())
    expected = diff(dists[0], dists[1])
    assert diff(night(0), night(1), "--from", bucket.http()) == expected
    assert diff("previous", dists[1], *channel, env=bucket.env()) == expected
    assert len(diff("previous", f"tool=={night(1)}", *channel, env=bucket.env())) == 2
    publish(dists[2], "--to", "next")
    assert diff(night(1), night(2), *channel, "--to", "next", env=bucket.env()) == diff(dists[1], dists[2])
    assert "--from" in rockpack("diff", "absent.whl", dists[0], status=2).stderr


def test_a_damaged_package_is_an_error_and_a_vendors_odd_list_a_warning(rockpack, tmp_path):
    for version in "12":
        sbom = {
            f"app-{version}.dist-info/sboms/x.cdx.json": b'{"components": [{"name": "x", "version": 1.2}]}'
        }
        build_wheel(tmp_path / version, "app", version=version, extra=sbom)
    assert "is no CycloneDX list" in rockpack("diff", "1", "2").stderr
    only(tmp_path, "2/*.whl").write_bytes(b"PK")
    assert "cannot compare app-2" in rockpack("diff", "1", "2", status=1).stderr
