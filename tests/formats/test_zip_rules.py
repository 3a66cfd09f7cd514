"""The bytes of a wheel, held to PyPI's rules by a reader that shares nothing with the writer."""

import io
import os
import random
import struct
import zipfile
import zlib

import pytest

from kit.clients import uv_install
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.wheels import write_wheel

LOCAL = struct.Struct("<4s5H3I2H")
FULL = 0xFFFFFFFF
CONFIG = 'schema: 1\nversion: "1.0"\npackages:\n  - name: sample\n    files: {prefix/: .}\n'


def text(size):
    generator = random.Random(size)
    words = [generator.randbytes(4).hex().encode() for _ in range(500)]
    return b"".join(generator.choices(words, k=size // 8))


def project(folder, files):
    for name, data in files.items():
        path = folder / "prefix/share/sample" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    (folder / "rockpack.yaml").write_text(CONFIG)


def require_pypi_rules(wheel):
    """Members follow one another with no gap, agree with the directory, and have no descriptor or comment."""
    with zipfile.ZipFile(wheel) as archive, open(wheel, "rb") as file:
        for member in archive.infolist():
            assert file.tell() == member.header_offset
            magic, _, flags, method, _, _, crc, packed, size, name, extra = LOCAL.unpack(
                file.read(LOCAL.size)
            )
            assert (magic, flags & ~0x800, file.read(name).decode()) == (b"PK\3\4", 0, member.filename)
            if extra:
                assert (packed, size) == (FULL, FULL)
                kind, length, size, packed = struct.unpack("<2H2Q", file.read(extra))
                assert (kind, length) == (1, 16)
            assert (method, crc, packed, size) == (
                member.compress_type,
                member.CRC,
                member.compress_size,
                member.file_size,
            )
            assert method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) and not member.comment
            assert member.external_attr >> 16 in (0o100644, 0o100755)
            file.seek(packed, os.SEEK_CUR)
        assert file.tell() == archive.start_dir
        file.seek(-22, os.SEEK_END)
        assert file.read(4) == b"PK\5\6"


def packed_bytes(wheel, name):
    with zipfile.ZipFile(wheel) as archive, open(wheel, "rb") as file:
        member = archive.getinfo(name)
        file.seek(member.header_offset)
        file.seek(sum(LOCAL.unpack(file.read(LOCAL.size))[-2:]), os.SEEK_CUR)
        return file.read(member.compress_size)


@pytest.mark.parametrize("level", ["fast", "default", "best"])
def test_a_wheel_meets_pypis_rules(rockpack, tmp_path, level):
    files = {"empty": b"", "é": b"small", "text": text(3_500_000), "noise": os.urandom(2 << 20)}
    project(tmp_path, files)
    rockpack("build", "--compression", level, "--verify", "static", "--no-cache")
    wheel = only(tmp_path, "dist/*.whl")
    require_pypi_rules(wheel)
    name = next(name for name in zipfile.ZipFile(wheel).namelist() if name.endswith("/text"))
    inflater = zlib.decompressobj(-15)
    assert inflater.decompress(packed_bytes(wheel, name)) == files["text"]
    assert inflater.eof and not inflater.unused_data
    uv_install(tmp_path / "venv", wheel)
    for name, data in files.items():
        assert only(tmp_path / "venv", f"**/share/sample/{name}").read_bytes() == data


def test_levels_trade_time_for_size_and_jobs_and_umask_change_nothing(tmp_path):
    project(tmp_path, {"code": PYTHON.read_bytes()[64:2_500_000], "small": text(5000)})

    def build(name, umask, *options):
        command = [
            ROCKPACK,
            "build",
            "--format",
            "wheel,conda",
            "--verify",
            "static",
            "--no-cache",
            "-o",
            name,
        ]
        run("sh", "-c", f'umask {umask}; exec "$@"', "sh", *command, *options, cwd=tmp_path)
        return [only(tmp_path / name, pattern).read_bytes() for pattern in ("*.whl", "conda/*/*.conda")]

    default = build("one", "022", "--jobs", 1)
    for path in (tmp_path / "prefix").rglob("*"):
        os.utime(path, (1e9, 1e9))
    assert build("five", "077", "--jobs", 5) == default
    for fast, best in zip(
        *(build(level, "022", "--compression", level) for level in ("fast", "best")), strict=True
    ):
        assert len(best) < len(fast)


def test_unchanged_members_keep_their_compressed_bytes(rockpack, tmp_path):
    files = {"sample/small": text(9000), "sample/large": text(2_500_000)}
    source = write_wheel(tmp_path, "sample", None, files)
    rockpack("build", source, "--verify", "static")
    for name in files:
        assert packed_bytes(only(tmp_path, "dist/*.whl"), name) == packed_bytes(source, name)


class Pipe(io.RawIOBase):
    """zipfile writes data descriptors to what cannot seek."""

    def __init__(self, file):
        self.write = file.write


@pytest.mark.parametrize("form", ["descriptors", "stored", "zip64", "no modes", "folders", "comment"])
def test_every_form_of_input_zip_gives_the_same_members(rockpack, tmp_path, form):
    clean = write_wheel(
        tmp_path / "clean", "sample", None, {"sample/a": text(2_500_000), "sample/b": text(900)}
    )
    odd = tmp_path / clean.name
    with zipfile.ZipFile(clean) as source, open(odd, "wb") as file:
        with zipfile.ZipFile(Pipe(file) if form == "descriptors" else file, "w") as archive:
            archive.comment = b"a comment" if form == "comment" else b""
            if form == "folders":
                archive.mkdir("sample")
            for name in source.namelist():
                member = zipfile.ZipInfo(name)
                member.compress_type = zipfile.ZIP_STORED if form == "stored" else zipfile.ZIP_DEFLATED
                member.create_system = 0 if form == "no modes" else 3
                with archive.open(member, "w", force_zip64=form == "zip64") as stream:
                    stream.write(source.read(name))

    def members(wheel, dist):
        rockpack("build", wheel, "-o", dist, "--verify", "static")
        built = only(tmp_path / dist, "*.whl")
        require_pypi_rules(built)
        with zipfile.ZipFile(built) as archive:
            return {
                entry.filename: (entry.external_attr, archive.read(entry)) for entry in archive.infolist()
            }

    assert members(odd, "odd-dist") == members(clean, "clean-dist")


def zip_of_claims(path, claims, entries=None):
    """Only a directory, whose rows claim these names and sizes for one and the same member."""
    local = LOCAL.pack(b"PK\3\4", 45, 0, 8, 0, 0, 0, 0, 0, 1, 0) + b"a" + bytes(1000)
    rows = b"".join(
        struct.pack("<4s6H3I5H2I", b"PK\1\2", 45, 45, 0, 8, 0, 0, 1, 1000, FULL, 1, 12, 0, 0, 0, 0, 0)
        + struct.pack("<c2HQ", b"a", 1, 8, size)
        for size in claims
    )
    count = entries or len(claims)
    end64 = struct.pack("<4sQ2H2I4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, len(rows), len(local))
    locator = struct.pack("<4sIQI", b"PK\6\7", 0, len(local) + len(rows), 1)
    path.write_bytes(local + rows + end64 + locator + b"PK\5\6" + bytes(18))


@pytest.mark.unsanitized
@pytest.mark.parametrize(
    ("claims", "entries", "message"),
    [
        ([10**12], None, "unpacks to more than the limit"),
        ([1], 10**7, "more entries than the limit"),
        ([10**6] * 1000, None, "members overlap"),
        ([10**9], None, "sizes of a are wrong"),
    ],
)
def test_a_bomb_is_refused_in_little_time_and_memory(tmp_path, claims, entries, message):
    wheel = tmp_path / "bomb-1.0-py3-none-any.whl"
    zip_of_claims(wheel, claims, entries)
    capped = ["prlimit", "--cpu=5", f"--data={256 << 20}"]
    assert message in run(*capped, ROCKPACK, "build", wheel, "--jobs", 2, cwd=tmp_path, status=1).stderr


def require_readable_by_all(wheel, venv):
    require_pypi_rules(wheel)
    with zipfile.ZipFile(wheel) as archive:
        assert archive.testzip() is None
        count = len(archive.namelist())
    run("sh", "-c", 'bsdtar -xOf "$0" >/dev/null', wheel)
    assert len(run("bsdtar", "-tf", wheel).stdout.splitlines()) == count
    uv_install(venv, wheel)


@pytest.mark.full
def test_more_than_65535_members(rockpack, tmp_path):
    files = {f"sample/{i // 1000}/{i}": str(i).encode() for i in range(66_000)}
    rockpack("build", write_wheel(tmp_path, "sample", None, files), "--verify", "static")
    require_readable_by_all(only(tmp_path, "dist/*.whl"), tmp_path / "venv")
    assert only(tmp_path, "venv/lib/*/site-packages/sample/65/65999").read_text() == "65999"


@pytest.mark.full
def test_a_member_and_an_archive_past_4_gib(rockpack, tmp_path):
    project(tmp_path, {"z-after": b"past the 32-bit offsets"})
    # Deflate sees 32 KiB, so noise that repeats further apart stays as large as it is.
    noise = random.Random(1).randbytes(1 << 20)
    with open(tmp_path / "prefix/share/sample/huge", "wb") as file:
        for _ in range(4097):
            file.write(noise)
    rockpack("build", "--compression", "fast", "--no-cache", "--verify", "static")
    (tmp_path / "prefix/share/sample/huge").unlink()
    wheel = only(tmp_path, "dist/*.whl")
    assert wheel.stat().st_size > 1 << 32
    require_readable_by_all(wheel, tmp_path / "venv")
    assert only(tmp_path / "venv", "**/share/sample/huge").stat().st_size == 4097 << 20
    assert only(tmp_path / "venv", "**/share/sample/z-after").read_bytes() == b"past the 32-bit offsets"
    assert "sample" in rockpack("inspect", wheel).stdout
    wheel.unlink()
