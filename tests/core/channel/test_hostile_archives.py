"""Even a signed archive writes nothing outside its folder."""

import hashlib
import io
import json
import shutil
import tarfile
import zipfile

import pytest

from kit.clients import client
from kit.conda import write_config, write_files
from kit.device_code import zstd
from kit.programs import only
from kit.releases import amend, build_wheel, records
from kit.wheels import write_wheel

FULL = pytest.mark.full


@pytest.fixture
def outside(tmp_path):
    (tmp_path / "outside").mkdir()
    return tmp_path / "outside"


def climb_to(folder):
    return "../" * 20 + str(folder).lstrip("/")


def vouch_for(archive, dist):
    """Does as a runner that lies: the record and the evidence become those of the archive's new bytes."""
    (record,) = records(dist)
    digest = hashlib.sha256(archive.read_bytes()).hexdigest()
    amend(dist, archive=record["archive"] | {"sha256": digest, "size": archive.stat().st_size})
    for evidence in dist.glob("evidence/*.json"):
        evidence.write_text(json.dumps(json.loads(evidence.read_text()) | {"sha256": digest}))


@pytest.fixture
def try_to_install(rockpack, publish, trust, outside, tmp_path):
    def try_to_install(archive, *pull_flags):
        assert rockpack("verify", shutil.copy(archive, tmp_path), status=None).returncode in (1, 3)
        vouch_for(archive, tmp_path / "dist")
        publish("dist")
        path = f"/usr/bin:{client('uv').parent}:{shutil.which('micromamba').rpartition('/')[0]}"
        source = ["--from", "channel", "--trust", trust]
        pulled = rockpack("pull", "k", *source, *pull_flags, env={"PATH": path}, status=None)
        assert not list(outside.iterdir())
        # An installer may leave the file out instead of refusing the archive.
        assert pulled.returncode in ([1] if "--into" in pull_flags else [0, 1]), pulled.stderr

    return try_to_install


@pytest.mark.parametrize("flags", ["--into checkout", pytest.param("--installer uv --env env", marks=FULL)])
@pytest.mark.parametrize("fault", ["climbs", "absolute", "climbs from .data", "command"])
def test_a_wheel(try_to_install, outside, tmp_path, fault, flags):
    files = {
        "climbs": {f"k/{climb_to(outside)}/file": b"x"},
        "absolute": {f"{outside}/file": b"x"},
        "climbs from .data": {f"k-1.0.data/scripts/{climb_to(outside)}/file": b"x"},
        "command": {
            "k-1.0.dist-info/entry_points.txt": f"[console_scripts]\n{outside}/file = k:main\n".encode()
        },
    }[fault]
    dist = build_wheel(tmp_path / "dist", "k")
    try_to_install(write_wheel(dist, "k", None, files, tag="py3-none-any"), *flags.split())


@pytest.mark.parametrize(
    "flags", ["--into checkout", pytest.param("--installer micromamba --env env", marks=FULL)]
)
@pytest.mark.parametrize("fault", ["climbs", "through a link"])
def test_a_conda_package(rockpack, try_to_install, outside, tmp_path, fault, flags):
    write_files(tmp_path / "prefix", {"share/k": "k"})
    write_config(tmp_path, {"name": "k", "version": "1", "files": {"prefix/": "."}})
    rockpack("build", "--verify", "load")
    link = tarfile.TarInfo("share")
    link.type, link.linkname = tarfile.SYMTYPE, str(outside)
    members = [tarfile.TarInfo(f"{climb_to(outside)}/k")]
    if fault == "through a link":
        members = [link, tarfile.TarInfo("share/k")]
    tar = io.BytesIO()
    with tarfile.open(fileobj=tar, mode="w") as writer:
        for member in members:
            writer.addfile(member)

    archive = only(tmp_path, "dist/conda/*/*.conda")
    with zipfile.ZipFile(io.BytesIO(archive.read_bytes())) as old, zipfile.ZipFile(archive, "w") as new:
        for name in old.namelist():
            new.writestr(name, zstd(tar.getvalue()) if name.startswith("pkg-") else old.read(name))
    try_to_install(archive, *flags.split())
