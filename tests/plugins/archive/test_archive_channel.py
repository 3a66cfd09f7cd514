"""Archives in a channel, from the gate to `prune`."""

import html
import re
import shutil

import pytest

from kit.conda import greet_prefix, write_files
from kit.programs import only, run
from kit.projects import write_config
from kit.sandbox import stand_in_gpu
from kit.splitting import GPUS
from kit.wheels import KERNEL, compile_module, compile_program, write_wheel

KEY = ("--key", "release.key")
TRUST = ("--trust", "release.pub")


@pytest.fixture(autouse=True)
def key(rockpack):
    rockpack("keygen", "release")


def build_greet(rockpack, folder, version, /, **options):
    shutil.rmtree(folder / "dist", ignore_errors=True)
    write_files(greet_prefix(folder), {"share/VERSION": version})
    files = {"prefix/bin/": "bin", "prefix/share/": "share"}
    packages = [
        {"name": "libgreet", "files": {"prefix/lib/": "lib"}},
        {"name": "greet", "files": files, "runtime": "depend", "version_files": ["share/VERSION"]},
    ]
    write_config(folder, *packages, version=version, formats=["archive"], options={"archive": options})
    rockpack("build", "--verify", "load")
    for name in ["prefix", "outside"]:
        shutil.rmtree(folder / name)


def pulled(rockpack, folder, channel, name, *flags):
    shutil.rmtree(folder / "pulled", ignore_errors=True)
    rockpack("pull", name, "--from", channel, *TRUST, "--into", "pulled", *flags)
    return folder / "pulled"


def tar_lines(channel):
    """The front page's lines for curl and tar, by the GPU of their section."""
    pattern = r"<h2>(.*?) <small>.*?<span>tar</span><code>(.*?)</code>"
    found = re.findall(pattern, (channel / "index.html").read_text(), re.DOTALL)
    return {gpu: html.unescape(line) for gpu, line in found}


def test_they_are_gated_signed_listed_pulled_yanked_and_pruned(rockpack, tmp_path):
    channel = tmp_path / "channel"
    for version in ["1.0", "1.1", "1.2+abc"]:
        build_greet(rockpack, tmp_path, version)
        shutil.rmtree(tmp_path / "dist/evidence")
        rockpack("publish", "dist", "--to", channel, *KEY, status=5)
        rockpack("verify", "dist", "--level", "load")
        rockpack("publish", "dist", "--to", channel, *KEY)
    rockpack("verify", only(channel, "archives/libgreet/*-1.0-*.tar.zst"), *TRUST)
    assert len(re.findall("greet .* passed", rockpack("list", "--from", channel).stdout)) == 6

    run("sh", "-c", tar_lines(channel)["Any machine"], cwd=tmp_path)
    assert run(tmp_path / "greet-1.2+abc/bin/greet").stdout == "7\n"
    tree = pulled(rockpack, tmp_path, channel, "greet")
    assert run(tree / "bin/greet").stdout == "7\n" and (tree / "lib/libgreet.so").is_symlink()
    assert (tree / "share/VERSION").read_text() == "1.2+abc"

    rockpack("yank", "libgreet==1.2+abc", "--from", channel, "--reason", "wrong")
    assert (pulled(rockpack, tmp_path, channel, "greet") / "share/VERSION").read_text() == "1.1"
    assert "greet-1.1" in tar_lines(channel)["Any machine"]
    rockpack("prune", "--from", channel, "--keep", "1", "--include-final")
    assert not list(channel.glob("archives/*/*-1.0-*"))
    assert run(pulled(rockpack, tmp_path, channel, "greet") / "bin/greet").stdout == "7\n"


def test_the_catalog_has_the_oldest_glibc(rockpack, tmp_path):
    build_greet(rockpack, tmp_path, "1.0")
    rockpack("publish", "dist", "--to", "channel", *KEY)
    versions = re.findall(
        r"GLIBC_2\.(\d+)",
        run("readelf", "-V", pulled(rockpack, tmp_path, "channel", "greet") / "bin/greet").stdout,
    )
    catalog = only(tmp_path / "channel/catalog", "greet*").read_text()
    assert re.findall(r'"glibc": ?"2\.(\d+)"', catalog) == [max(versions, key=int)]


@pytest.mark.parametrize("compression", ["zstd", "gzip"])
def test_promote_gives_them_the_final_version(rockpack, tmp_path, compression):
    build_greet(rockpack, tmp_path, "1.0rc1", compression=compression, folder="top")
    rockpack("publish", "dist", "--to", "nightly", *KEY)
    places = ["--from", "nightly", "--to", "stable"]
    rockpack("promote", "greet==1.0rc1", *places, "--version", "1.0", *KEY, *TRUST)
    build_greet(rockpack, tmp_path, "1.0", compression=compression, folder="top")
    for name in ["greet", "libgreet"]:
        fresh = only(tmp_path / "dist", f"{name}-1.0-*.tar.*")
        assert (tmp_path / "stable/archives" / name / fresh.name).read_bytes() == fresh.read_bytes()
    assert run(pulled(rockpack, tmp_path, "stable", "greet") / "bin/greet").stdout == "7\n"


def test_promote_tells_python_the_final_version(rockpack, tmp_path):
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7"), version="1.0rc1")
    rockpack("build", wheel, "--format", "archive", "--verify", "load")
    rockpack("publish", "dist", "--to", "nightly", *KEY)
    rockpack(
        "promote", "pkg==1.0rc1", "--from", "nightly", "--to", "stable", "--version", "1.0", *KEY, *TRUST
    )
    run("tar", "-xf", only(tmp_path, "stable/archives/pkg/*.tar.zst"), cwd=tmp_path)
    site = tmp_path / "lib/python3/site-packages"
    assert only(site, "*.dist-info").name == "pkg-1.0.dist-info"
    code = "import importlib.metadata as m; print(m.version('pkg'))"
    assert run("/usr/bin/python3", "-c", code, env={"PYTHONPATH": site}).stdout == "1.0\n"


@pytest.mark.parametrize("way", ["--split-gpus", "--each-gpu"])
def test_each_gpu_gets_its_own_code(rockpack, tmp_path, way):
    gpus = GPUS[:2]
    compile_program(tmp_path / "prefix/bin/tool", KERNEL + "\nint main() { return launch(); }", gpus=gpus)
    package = {"name": "tool", "files": {"prefix/": "."}, "runtime": "system"}
    write_config(tmp_path, package, formats=["archive"], gpus=gpus)
    rockpack("build", way, "--verify", "dispatch")
    shutil.rmtree(tmp_path / "prefix")
    publish = ["publish", "dist", "--to", "channel", *KEY]
    rockpack(*publish, status=5)
    rockpack(*publish, *(f"--waive={gpu}=no GPU here" for gpu in gpus))
    lines = tar_lines(tmp_path / "channel")
    assert set(lines) == set(gpus)
    for gpu, other in [gpus, gpus[::-1]]:
        assert other not in lines[gpu]
        (tmp_path / gpu).mkdir()
        run("sh", "-c", lines[gpu], cwd=tmp_path / gpu)
        for tree in [
            tmp_path / gpu / "tool-1.0",
            pulled(rockpack, tmp_path, "channel", "tool", "--gpu", gpu),
        ]:
            log = tree / "log"
            run(*stand_in_gpu(gpu, log), tree / "bin/tool")
            assert "dispatch " in log.read_text()


def test_pull_names_each_file_of_an_archive_that_it_keeps(rockpack, tmp_path):
    rockpack("keygen", "key")
    (tmp_path / "table").write_text("new")
    (tmp_path / "rockpack.yaml").write_text(
        'packages: [{name: app, version: "1", files: {table: share/table}}]'
    )
    rockpack("build", "--format", "archive", "--publish", "channel", "--key", "key.key")
    (tmp_path / "out/share").mkdir(parents=True)
    (tmp_path / "out/share/table").write_text("old")
    assert (
        "share/table"
        in rockpack("pull", "app", "--from", "channel", "--trust", "key.pub", "--into", "out").stderr
    )
