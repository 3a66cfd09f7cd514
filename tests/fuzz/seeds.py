"""Valid inputs for each fuzz target, from the real tools where there are any."""

import base64
import hashlib
import io
import struct
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path

from kit.device_code import bundle_of, compressed
from kit.programs import run

BLOBS = """
int puts(const char*);
const char first[SIZE] __attribute__((section("blobs"))) = "1";
const char second[8] __attribute__((section("blobs"))) = "2";
const char* aims[] __attribute__((section("pointers"))) = {first, second};
int main(void) { return puts(aims[0]); }
"""
METADATA = b"""Metadata-Version: 2.1
Name: seed
Version: 1.0
Summary: folded
  over two lines
Requires-Dist: np[a,b] (>=1.2,!=1.5.*) ; python_version < "3.12" and (extra == 'test' or os_name in "posix")
Requires-Dist: other @ https://example.com/other.whl ; sys_platform != "win32"

The body.
"""


def elf(scratch: Path) -> Iterator[bytes]:
    file = scratch / "seed"
    small = ["-xc", "-", "-o", file, "-fPIC", "-Wl,-rpath,/build/main,-z,noseparate-code,-z,norelro"]
    # The smaller a seed is, the more of its mutations land in a table.
    small += ["-nostartfiles", "-Wl,-emain"]
    (scratch / "versions").write_text("V1 { first; }; V2 { second; } V1;")
    for command in (
        ["gcc", "-shared", f"-Wl,--version-script={scratch}/versions,-z,x86-64-v2"],
        ["gcc", "-no-pie", "-Wl,--hash-style=sysv"],
        ["gcc", "-pie", "-Wl,-z,pack-relative-relocs"],
        ["clang-19", "-fuse-ld=lld", "-shared"],
        ["clang-19", "-fuse-ld=lld", "-shared", "-nostdlib", "--target=i386-linux-gnu"],
        ["clang-19", "-fuse-ld=lld", "-shared", "-nostdlib", "--target=powerpc64-linux-gnu"],
    ):
        run(*command, *small, "-DSIZE=4200" if "-pie" in command else "-DSIZE=8", stdin=BLOBS)
        yield file.read_bytes()
        run("llvm-objcopy-19", "--strip-sections", file)
        yield file.read_bytes()
    yield b"glibc-ld.so.cache1.1" + struct.pack("<I24xIIIIQ", 1, 0x303, 77, 72, 0, 0) + b"/lib/liba.so\0"


def bundle(scratch: Path) -> Iterator[bytes]:
    code, output = scratch / "code", scratch / "bundle"
    compiler = ["clang-19", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-c", "-xc", "-"]
    run(*compiler, "-o", code, stdin="void kernel(void) {}")
    device = "hipv4-amdgcn-amd-amdhsa-"
    targets = f"host-x86_64-unknown-linux-gnu,{device}-gfx90a:xnack-,{device}-gfx1030"
    inputs = ["-input=/dev/null", f"-input={code}", f"-input={code}"]
    for flags in ([], ["-bundle-align=64"], ["-compress"]):
        run(
            "clang-offload-bundler-19",
            "-type=bc",
            f"-targets={targets}",
            *inputs,
            f"-output={output}",
            *flags,
        )
        yield output.read_bytes()


def code_file(_: Path) -> Iterator[bytes]:
    plain = bundle_of({"gfx90a:xnack-": b"code" * 9, "amdgcnspirv": b"more"})
    rows = plain[32 : plain.index(b"amdgcnspirv") + 11]
    for stored, plain_size in [
        (plain, 0),
        *((compressed(plain, each, "zstd"), len(plain)) for each in (2, 3)),
    ]:
        start = 48 + 2 * 40 + len(rows)
        header = b"RKPKCODE" + struct.pack("<Q16sQQ", 1, b"0" * 16, start + len(stored) + 4096, 2)
        index = struct.pack("<5Q40x", start, len(stored), plain_size, 48 + 2 * 40, len(rows))
        yield header + index + rows + stored + bytes(4096)


def message_pack(value: object) -> bytes:
    """For small values only."""
    if isinstance(value, dict):
        return bytes([0x80 + len(value)]) + b"".join(
            message_pack(part) for pair in value.items() for part in pair
        )
    if isinstance(value, list):
        return bytes([0x90 + len(value)]) + b"".join(map(message_pack, value))
    if isinstance(value, str):
        return bytes([0xD9, len(value)]) + value.encode()
    return struct.pack(">BQ", 0xCF, value)


def kpack(_: Path) -> Iterator[bytes]:
    yield message_pack({"kernel_name": "lib/liba.so", "kpack_search_paths": ["../.kpack/a_@GFXARCH@.kpack"]})
    table = {
        "format_version": 1,
        "gfx_arches": ["gfx90a"],
        "toc": {"lib/liba.so#0": {"gfx90a": {"type": "hsaco", "ordinal": 0, "original_size": 16}}},
    }
    for storage in (
        {"compression_scheme": "none", "blobs": [{"offset": 64, "size": 16}]},
        {"compression_scheme": "zstd-per-kernel", "zstd_offset": 64, "zstd_size": 16},
    ):
        yield struct.pack("<4sIQ", b"KPAK", 1, 80).ljust(80, b"\0") + message_pack({**table, **storage})


def record(files: dict[str, bytes]) -> bytes:
    rows = []
    for path, content in files.items():
        digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
        rows.append(f'"{path}",sha256={digest},{len(content)}\n')
    return ("".join(rows) + "seed-1.0.dist-info/RECORD,,\n").encode()


def wheel(_: Path) -> Iterator[bytes]:
    files = {
        "seed/data": b"again and " * 300,
        "seed-1.0.dist-info/METADATA": METADATA,
        "seed-1.0.dist-info/WHEEL": b"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    }
    for method, zip64 in (
        (zipfile.ZIP_DEFLATED, False),
        (zipfile.ZIP_DEFLATED, True),
        (zipfile.ZIP_STORED, False),
    ):
        output = io.BytesIO()
        with zipfile.ZipFile(output, "w", method) as archive:
            archive.mkdir("seed")
            for path, content in {**files, "seed-1.0.dist-info/RECORD": record(files)}.items():
                with archive.open(path, "w", force_zip64=zip64) as member:
                    member.write(content)
        yield output.getvalue()


def version(_: Path) -> Iterator[bytes]:
    yield b"1!7.12.0rc1.post2.dev3+g1a.04\n>=7,!=7.1.*,~=7.12,===7"
    yield b"v1.0-alpha_2\n1.0.0a2+local"
    yield b"1.1dev1_\n2!1.1post1+x.2"


def metadata(_: Path) -> Iterator[bytes]:
    yield METADATA
    yield METADATA.replace(b"\n", b"\r\n")
    yield b"[console_scripts]\n# a comment\ntool = seed.cli:app.main [extra]\n"
    yield record({"a,b": b""})
    yield b"Seed_x-1.0-2b-cp311.cp312-abi3-manylinux2014_x86_64.linux_x86_64.whl"
    yield b"manylinux_2_28_x86_64"


def index_page(_: Path) -> Iterator[bytes]:
    yield b"""<!DOCTYPE html><html><body>
<a href="a-1.whl#sha256=00" data-requires-python="&gt;=3.9" data-yanked="a > b">a-1.whl</a><br>
<A HREF='b/'> b </A></body></html>"""


SEEDS: dict[str, Callable[[Path], Iterator[bytes]]] = {
    "elf": elf,
    "bundle": bundle,
    "code_file": code_file,
    "kpack": kpack,
    "zip": wheel,
    "version": version,
    "metadata": metadata,
    "index_page": index_page,
}
