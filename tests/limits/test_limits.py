"""Past each limit of docs/reference/limits.md comes a clear refusal, under caps on memory and time.

Those of a config are in test_config_file.py, and those of a zip's directory in test_zip_rules.py.
"""

import base64
import http.server
import json
import os
import struct
import tarfile
import threading
import zipfile
from functools import partial

import pytest

from kit.clients import pip_install
from kit.conda import write_config, write_files
from kit.device_code import MAGIC, bundle, compressed, library_of_assembly, zstd
from kit.programs import ROCKPACK, only, run
from kit.wheels import compile_library, write_wheel

pytestmark = pytest.mark.unsanitized

MIB = 1 << 20
DEEP_JSON = "[" * 300_000 + "]" * 300_000


@pytest.fixture
def refusal(tmp_path):
    """What rockpack says as it gives up."""

    def run_capped(*words, memory=256 * MIB, status=1):
        caps = ["prlimit", f"--data={memory}", "--cpu=30", "taskset", "--cpu-list"]
        one_core = min(os.sched_getaffinity(0))  # Each thread's stack counts as data.
        result = run(*caps, one_core, ROCKPACK, *words, cwd=tmp_path, status=status)
        return result.stdout + result.stderr

    return run_capped


def sparse_file(path, start, size):
    path.write_bytes(start)
    os.truncate(path, size)
    return path


EMPTY_BUNDLE = MAGIC + struct.pack("<4Q", 1, 0, 0, 8) + b"host-x86"
KPACK_HEADER = b"KPAK" + struct.pack("<IQ", 1, 16)
DEVICE_CODE = {
    "too many bundles; the limit is 100000": lambda: ("a.co", EMPTY_BUNDLE * 100_001),
    "4097 entries; the limit is 4096": lambda: ("a.co", MAGIC + struct.pack("<Q", 4097)),
    "the limit is 16 GiB": lambda: (
        "a.co",
        compressed(bundle("gfx90a"), 3, "zlib")[:8] + struct.pack("<2Q", 64, (16 << 30) + 1) + bytes(40),
    ),
    "the limit is 64 MiB": lambda: ("a.kpack", KPACK_HEADER + bytes(64 * MIB + 1)),
    "nested past the limit of 16 levels": lambda: ("a.kpack", KPACK_HEADER + b"\x91" * MIB + b"\0"),
}


def plain_wheel(folder, files=None, metadata=""):
    return write_wheel(folder, "k", None, files, tag="py3-none-any", metadata=metadata)


def claiming(folder, path, size, mode=0o100644):
    """A wheel whose directory gives a member this size, which must be refused before the member is read."""
    wheel = plain_wheel(folder, {path: b"x"})
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.getinfo(path).file_size = size
        archive.getinfo(path).external_attr = mode << 16
        archive.comment = b""  # Has the directory written again.
    return wheel


def with_too_many_entries(folder):
    data = plain_wheel(folder).read_bytes()
    size, offset = struct.unpack("<2I", data[-10:-2])
    end64 = b"PK\6\6" + struct.pack("<Q2H2I4Q", 44, 45, 45, 0, 0, 1_000_001, 1_000_001, size, offset)
    locator = b"PK\6\7" + struct.pack("<IQI", 0, len(data) - 22, 1)
    wheel = only(folder, "*.whl")
    wheel.write_bytes(data[:-22] + end64 + locator + data[-22:])
    return wheel


def with_device_code(folder, message):
    name, data = DEVICE_CODE[message]()
    return plain_wheel(folder, {f"k/{name}": data})


def with_too_many_sections(folder):
    data = bytearray(compile_library(folder / "libk.so", "int k;").read_bytes())
    struct.pack_into("<H", data, 60, 0)
    struct.pack_into("<Q", data, struct.unpack_from("<Q", data, 40)[0] + 32, (1 << 22) + 1)
    return write_wheel(folder, "k", None, {"k/libk.so": bytes(data)})


METADATA_FILES = ["METADATA", "WHEEL", "RECORD", "entry_points.txt", "sboms/a.cdx.json"]
DEEP_MARKER = "Requires-Dist: other; " + "(" * 101 + "os_name == 'posix'" + ")" * 101
WHEELS = {
    "more entries than the limit of 1000000": with_too_many_entries,
    "unpacks to more than the limit of 500 GB": partial(claiming, path="k/a", size=500_000_000_001),
    "longer than 4095 bytes": partial(plain_wheel, files={"k/" + "d/" * 2047 + "f": b""}),
    "no path is as long as the target of k/a": partial(claiming, path="k/a", size=1 << 30, mode=0o120777),
    **{
        f"{name} is larger than the limit of 256 MB": partial(
            claiming, path=f"k-1.0.dist-info/{name}", size=256_000_001
        )
        for name in METADATA_FILES
    },
    "fewer parentheses": partial(plain_wheel, metadata=DEEP_MARKER),
    "4194305 sections": with_too_many_sections,
    **{message: partial(with_device_code, message=message) for message in DEVICE_CODE},
}
# FILE stands for the archive.
READ_ANY_ARCHIVE = ["verify FILE --level static", "inspect FILE", "diff FILE FILE"]
READ_ELF_FILES = ["elf --add-needed libmore.so FILE", "lddtree FILE", "inspect FILE"]
READ_WHEELS = ["build FILE", "build FILE --format conda", "repair FILE", "show FILE", "why libc.so.6 FILE"]


def commands_that_take(refusal, commands, file, message):
    """What each command said that did not refuse the file with this message."""
    said = {}
    for command in commands:
        result = refusal(*(file if word == "FILE" else word for word in command.split()), status=(1, 3))
        if message not in result:
            said[command] = result[:300]
    return said


@pytest.mark.parametrize("message", WHEELS)
def test_every_command_holds_a_wheel_to_each_limit(refusal, tmp_path, message):
    wheel = WHEELS[message](tmp_path)
    # The last two have no use for the requirements of a wheel with no native code.
    commands = READ_WHEELS[:-2] if message == "fewer parentheses" else READ_WHEELS
    assert commands_that_take(refusal, commands + READ_ANY_ARCHIVE, wheel, message) == {}


def test_bundles_in_a_library(refusal, tmp_path):
    lines = ['.section .hip_fatbin,"a"', ".byte 0", '.section .hipFatBinSegment,"aw"']
    lines += [".rept 100001", ".long 0x48495046, 1", ".quad 0, 0", ".endr"]
    said = refusal("inspect", library_of_assembly(tmp_path / "libk.so", lines))
    assert "libk.so" in said and "too many bundles; the limit is 100000" in said


def tar_header(name, size=0, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


def conda_package(folder, packed_tar):
    """A .conda with a true info/index.json beside this zstd-compressed tar."""
    index = json.dumps({"name": "k", "version": "1", "build": "0", "subdir": "linux-64"}).encode()
    info = tar_header("info/index.json", len(index)) + index.ljust(2048, b"\0")
    with zipfile.ZipFile(folder / "k-1-0.conda", "w") as archive:
        archive.writestr("metadata.json", '{"conda_pkg_format_version": 2}')
        archive.writestr("info-k-1-0.tar.zst", zstd(info))
        archive.writestr("pkg-k-1-0.tar.zst", packed_tar)
    return folder / "k-1-0.conda"


def tar_of(path, data):
    return zstd(tar_header(path, len(data)) + data + bytes(-len(data) % 512 + 1024))


def tar_of_zeros(path):
    return zstd(tar_header(path, 257 * MIB)) + zstd(bytes(MIB)) * 258


TARS = {
    "unpacks to more than the limit of 500 GB": lambda: zstd(
        tar_header("huge", 500_000_000_001) + bytes(MIB)
    ),
    "longer than 4095 bytes": lambda: tar_of("d/" * 2048 + "f", b""),
    "paths.json is larger than the limit of 256 MB": lambda: tar_of_zeros("info/paths.json"),
    "link.json is larger than the limit of 256 MB": lambda: tar_of_zeros("info/link.json"),
    "METADATA is larger than the limit of 256 MB": lambda: tar_of_zeros(
        "site-packages/k-1.dist-info/METADATA"
    ),
    "nested more than 100": lambda: tar_of("info/paths.json", DEEP_JSON.encode()),
}


@pytest.mark.parametrize("message", TARS)
def test_every_command_holds_a_conda_package_to_each_limit(refusal, tmp_path, message):
    package = conda_package(tmp_path, TARS[message]())
    assert commands_that_take(refusal, READ_ANY_ARCHIVE, package, message) == {}


@pytest.mark.full
def test_the_entries_of_a_tar(refusal, tmp_path, monkeypatch):
    # ext4 is slow to make files just after many were deleted, which would count against the cap.
    monkeypatch.setenv("TMPDIR", "/dev/shm")
    package = conda_package(tmp_path, zstd(tar_header("file") * 10_000) * 101)
    assert "more entries than the limit" in refusal("verify", package, status=(1, 3))


@pytest.mark.parametrize("form", ["wheel", "conda"])
def test_the_metadata_in_a_prefix(refusal, tmp_path, form):
    site = write_files(tmp_path / "prefix/lib/python3.11/site-packages", {"k-1.dist-info/METADATA": ""})
    os.truncate(site / "k-1.dist-info/METADATA", 256_000_001)
    write_config(tmp_path, {"name": "k", "version": "1", "files": {"prefix/": "."}}, formats=[form])
    assert "METADATA is larger than the limit of 256 MB" in refusal("build")


@pytest.mark.parametrize("name", ["METADATA", "RECORD"])
def test_the_metadata_of_an_installed_requirement(refusal, tmp_path, name):
    python = pip_install(tmp_path / "venv", write_wheel(tmp_path, "other", None, tag="py3-none-any"))
    os.truncate(only(tmp_path, f"venv/lib/*/*/other-*/{name}"), 256_000_001)
    wheel = plain_wheel(tmp_path, metadata="Requires-Dist: other\n")
    commands = [f"{command} FILE --python {python}" for command in ("build", "verify")]
    assert commands_that_take(refusal, commands, wheel, f"{name} is larger than the limit of 256 MB") == {}


@pytest.fixture
def library(tmp_path):
    source = '#include <cstdio>\nint hello() { return puts("hello"); }'
    return compile_library(tmp_path / "libk.so", source)


def dynamic_value_offset(library, tag):
    """Where the file keeps the value of the dynamic entry with this number."""
    start = int(run("readelf", "-d", library).stdout.split("offset ")[1].split()[0], 16)
    entries = struct.iter_unpack("<2Q", library.read_bytes()[start:][:512])
    return start + 16 * [number for number, _ in entries].index(tag) + 8


def last_segment(data):
    headers = range(64, 64 + 56 * struct.unpack_from("<H", data, 56)[0], 56)
    return max(at for at in headers if data[at : at + 4] == b"\1\0\0\0")


def address_of(offset, data):
    """For an offset in the last loaded segment."""
    start, address = struct.unpack_from("<2Q", data, last_segment(data) + 8)
    return address + offset - start


def with_last_segment_of(library, data, size):
    """Makes the last loaded segment reach the end of a file of this size."""
    offset = struct.unpack_from("<Q", data, last_segment(data) + 8)[0]
    struct.pack_into("<2Q", data, last_segment(data) + 32, size - offset, size - offset)
    return sparse_file(library, data, size)


def test_an_elf_files_table(refusal, library):
    data = bytearray(library.read_bytes())
    struct.pack_into("<Q", data, dynamic_value_offset(library, 5), address_of(MIB, data))  # DT_STRTAB
    struct.pack_into("<Q", data, dynamic_value_offset(library, 10), 1024 * MIB + 1)  # DT_STRSZ
    file = with_last_segment_of(library, data, 2048 * MIB)
    assert commands_that_take(refusal, READ_ELF_FILES, file, "a table of 1073741825 bytes") == {}


def test_an_elf_files_sections(refusal, library):
    data = bytearray(library.read_bytes())
    struct.pack_into("<H", data, 60, 0)  # The count is then in the first section header.
    struct.pack_into("<Q", data, struct.unpack_from("<Q", data, 40)[0] + 32, (1 << 22) + 1)
    file = sparse_file(library, data, 512 * MIB)
    assert (
        commands_that_take(refusal, READ_ELF_FILES, file, "libk.so is a corrupt ELF file: it claims 4194305")
        == {}
    )


def test_an_elf_files_symbol_versions(refusal, library):
    data = bytearray(library.read_bytes()).ljust(MIB, b"\0")
    struct.pack_into(
        "<Q", data, dynamic_value_offset(library, 0x6FFFFFFE), address_of(MIB, data)
    )  # DT_VERNEED
    data += struct.pack("<2H3I", 1, 1, 1, 16, 16) * 140_000
    file = with_last_segment_of(library, data, len(data))
    assert commands_that_take(refusal, READ_ELF_FILES, file, "symbol versions have no end") == {}


@pytest.fixture
def channel(rockpack, tmp_path):
    """Has the conda package `k`, which dist/ has too, signed with release.key."""
    write_files(tmp_path / "prefix", {"share/k": "k"})
    write_config(tmp_path, {"name": "k", "version": "1", "files": {"prefix/": "."}})
    rockpack("keygen", "release")
    rockpack("build", "--publish", "channel", "--key", "release.key")
    return tmp_path / "channel"


PULL = ("pull", "k", "--trust", "release.pub", "--into", "checkout", "--from")
PUBLISH = ("publish", "dist", "--key", "release.key")


FETCH = [
    "pull k --trust release.pub --into checkout --from FILE",
    "promote k==1 --trust release.pub --key release.key --to stable --from FILE",
]
READ_CHANNELS = [
    *FETCH,
    "list --from FILE",
    "diff previous dist --from FILE",
    "yank k==1 --from FILE",
    "prune --keep 1 --from FILE",
    "publish dist --key release.key --to FILE",
]


def test_every_command_holds_a_download_to_its_size(refusal, channel):
    os.truncate(only(channel, "conda/*/*.conda"), 1 << 40)
    assert commands_that_take(refusal, FETCH, channel, "is not the file that was signed: it is longer") == {}


def test_every_command_holds_a_page_to_its_size(refusal, channel):
    for page in ["catalog.json", "catalog/k.json"]:
        os.truncate(channel / page, 1024 * MIB + 1)
    assert commands_that_take(refusal, READ_CHANNELS, channel, ".json is larger than 1 GiB") == {}


class EndlessReply(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        try:
            while True:
                self.wfile.write(bytes(MIB))
        except ConnectionError:
            pass


@pytest.mark.full
def test_a_page_from_a_server(refusal, channel):
    with http.server.HTTPServer(("127.0.0.1", 0), EndlessReply) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        said = refusal(*PULL, f"http://127.0.0.1:{server.server_port}", memory=4096 * MIB)
    assert "catalog.json is larger than 1 GiB" in said


@pytest.mark.full
def test_a_compressed_page(refusal, channel):
    (channel / "conda/noarch/repodata.json.zst").write_bytes(zstd(bytes(16 * MIB)) * 1000)
    assert "unpacks to more than 1 GB" in refusal(*PUBLISH, memory=2048 * MIB)


@pytest.mark.parametrize(
    ("pattern", "command"),
    [
        ("dist/manifest/*.json", PUBLISH),
        ("dist/evidence/*.json", PUBLISH),
        ("channel/catalog.json", PUBLISH),
        ("channel/catalog/k.json", (*PULL, "channel")),
        ("channel/conda/linux-64/repodata.json", PUBLISH),
    ],
)
def test_the_nesting_of_json(refusal, channel, tmp_path, pattern, command):
    path = only(tmp_path, pattern)
    path.write_text(path.read_text().replace("{", '{"deep": ' + DEEP_JSON + ",", 1))
    # Evidence that cannot be read holds its package, and is no error of the command.
    said = refusal(*command, status=5 if "evidence" in pattern else 1)
    assert path.name in said and "nested more than 100" in said


def test_the_nesting_of_a_statement_that_is_read_unchecked(refusal, channel):
    path = only(channel, "conda/*/*.sigstore.json")
    bundle = json.loads(path.read_text())
    statement = '{"predicate": {"rockpack_release": ' + DEEP_JSON + "}}"
    bundle["dsseEnvelope"]["payload"] = base64.b64encode(statement.encode()).decode()
    path.write_text(json.dumps(bundle))
    assert "nested more than 100" in refusal("yank", "k==1", "--from", channel, status=0)
