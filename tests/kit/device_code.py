"""Makes device code in each of its wrappings, and reads it back without rockpack."""

import hashlib
import random
import struct
import subprocess
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from kit.programs import run
from kit.wheels import compile_library, compile_program

MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
HOST = "host-x86_64-unknown-linux"
DEVICE = "hipv4-amdgcn-amd-amdhsa--"
MACHINES = {
    "gfx906": 0x2F,
    "gfx90a": 0x3F,
    "gfx942": 0x4C,
    "gfx1030": 0x36,
    "gfx1100": 0x41,
    "gfx1101": 0x46,
    "gfx1250": 0x49,
    "gfx1250-strict": 0xEB,
    "gfx11-generic": 0x54,
}


def code_object(target: str, version: int = 4, size: int = 20_000, seed: int = 0) -> bytes:
    """A code object's header, and noise for a body."""
    processor, _, feature = target.partition(":")
    flags = MACHINES.get(processor, 0xEE) | {"": 0, "xnack-": 0x200, "xnack+": 0x300}[feature]
    identity = b"\x7fELF\2\1\1\x40" + bytes([version - 2]) + bytes(7)
    header = identity + struct.pack("<HHIQQQI6H", 3, 224, 1, 0, 0, size - 64, flags, 64, 56, 0, 64, 1, 0)
    return header + random.Random(f"{target} {seed}").randbytes(size - 128) + bytes(64)


def bundle_of(payloads: Mapping[str, bytes]) -> bytes:
    entries = {HOST: b""} | {DEVICE + target: payload for target, payload in payloads.items()}
    table, body = MAGIC + struct.pack("<Q", len(entries)), b""
    for name, payload in entries.items():
        body += bytes(-len(body) % 4096)
        table += struct.pack("<3Q", 4096 + len(body), len(payload), len(name)) + name.encode()
        body += payload
    return table.ljust(4096, b"\0") + body


def bundle(*targets: str, version: int = 4, seed: int = 0) -> bytes:
    return bundle_of({target: code_object(target, version, seed=seed) for target in targets})


def compressed(plain: bytes, version: int, method: str) -> bytes:
    body = zlib.compress(plain) if method == "zlib" else zstd(plain)
    sizes = {
        1: struct.pack("<I", len(plain)),
        2: struct.pack("<II", 24 + len(body), len(plain)),
        3: struct.pack("<QQ", 32 + len(body), len(plain)),
    }[version]
    digest = hashlib.md5(plain).digest()[:8]
    return b"CCOB" + struct.pack("<HH", version, method == "zstd") + sizes + digest + body


def zstd(data: bytes, *flags: str) -> bytes:
    return subprocess.run(["zstd", "-qc", *flags], input=data, capture_output=True, check=True).stdout


def decompressed(data: bytes) -> bytes:
    """Checks each field of the header. One of version 1 must have nothing after it."""
    version, method = struct.unpack_from("<HH", data, 4)
    layout = {1: "<I8s", 2: "<II8s", 3: "<QQ8s"}[version]
    *total, size, digest = struct.unpack_from(layout, data, 8)
    body = data[8 + struct.calcsize(layout) : total[0] if total else None]
    plain = zstd(body, "-d") if method else zlib.decompress(body)
    assert (len(plain), hashlib.md5(plain).digest()[:8]) == (size, digest)
    return plain


def payloads_of(data: bytes, start: int = 0) -> dict[str, bytes]:
    """By target, in the bundle's order."""
    if data[start : start + 4] == b"CCOB":
        return payloads_of(decompressed(data[start:]))
    assert data[start : start + 24] == MAGIC
    payloads, at = {}, start + 32
    for _ in range(struct.unpack_from("<Q", data, start + 24)[0]):
        offset, size, length = struct.unpack_from("<3Q", data, at)
        name = data[at + 24 : at + 24 + length].decode()
        at += 24 + length
        if not name.startswith("host-"):
            payloads[name.partition("--")[2]] = data[start + offset : start + offset + size]
    return payloads


def embedded_payloads(library: Path, data: bytes | None = None) -> Iterator[dict[str, bytes]]:
    """Each wrapper's bundle, by what readelf says of a GNU-linked library. `data` may be a map of it."""
    data = data or library.read_bytes()
    rows = [line.partition("]")[2].split() for line in run("readelf", "-SW", library).stdout.splitlines()]
    places = {
        row[0]: [int(word, 16) for word in row[2:5]] for row in rows if row and row[0].startswith(".hip")
    }
    relocations = (line.split() for line in run("readelf", "-rW", library).stdout.splitlines())
    addends = {int(row[0], 16): int(row[3], 16) for row in relocations if "R_X86_64_RELATIVE" in row}
    wrappers, _, size = places[".hipFatBinSegment"]
    address, offset, _ = places[".hip_fatbin"]
    for wrapper in range(wrappers, wrappers + size, 24):
        yield payloads_of(data, addends[wrapper + 8] - address + offset)


def library_of_assembly(output: Path, lines: Sequence[str], *flags: object) -> Path:
    text = "".join('"' + line.replace('"', '\\"') + '\\n"\n' for line in [*lines, ".text"])
    return compile_library(output, f"asm({text});", *flags)


def fat_library(output: Path, bundles: Sequence[bytes], *flags: object, unwrapped: int = 0) -> Path:
    """Laid out as a HIP compiler does, but it needs no HIP. The last `unwrapped` bundles get no wrapper."""
    output.parent.mkdir(parents=True, exist_ok=True)
    lines = []
    for i, data in enumerate(bundles):
        part = output.with_name(f"bundle{i}")
        part.write_bytes(data)
        lines += ['.section .hip_fatbin,"a"', ".balign 4096", f'bundle{i}: .incbin "{part}"', ".byte 0"]
        if i < len(bundles) - unwrapped:
            lines += [
                '.section .hipFatBinSegment,"aw"',
                ".balign 8",
                ".long 0x48495046, 1",
                f".quad bundle{i}, 0",
            ]
    return library_of_assembly(output, lines, *flags)


def registering_library(output: Path, bundles: Sequence[bytes], *flags: object) -> bytes:
    """As fat_library, with the import by which a compiler's constructor hands them to HIP."""
    source = 'extern "C" void __hipRegisterFatBinary(void*); void start() { __hipRegisterFatBinary(0); }'
    unit = compile_program(output.with_name("start.o"), source, "-c", "-fPIC")
    return fat_library(output, bundles, unit, "-lamdhip64", *flags).read_bytes()


def msgpack(value: object) -> bytes:
    if isinstance(value, str):
        return b"\xda" + struct.pack(">H", len(value)) + value.encode()
    if isinstance(value, int):
        return b"\xcf" + struct.pack(">Q", value)
    if isinstance(value, dict):
        return bytes([0x80 + len(value)]) + b"".join(msgpack(k) + msgpack(v) for k, v in value.items())
    assert isinstance(value, list)
    return bytes([0x90 + len(value)]) + b"".join(map(msgpack, value))


def kpack_library(output: Path, search_path: str, *flags: object, bundles: int = 1) -> Path:
    reference = msgpack({"kernel_name": "lib/" + output.name, "kpack_search_paths": [search_path]})
    lines = ['.section .rocm_kpack_ref,"a"', "reference: .byte " + ",".join(map(str, reference))]
    lines += [
        '.section .hipFatBinSegment,"aw"',
        ".balign 8",
        ".globl wrappers",
        ".hidden wrappers",
        "wrappers:",
    ]
    for index in range(bundles):
        lines += ['.ascii "HIPK"', ".long 1", f".quad reference, {index}"]
    return library_of_assembly(output, lines, *flags)


def kpack_archive(
    target: str, keys: Sequence[str] = ("lib/libk.so#0",), packed: bool = False, codes: Sequence[bytes] = ()
) -> bytes:
    """Unless `codes` are given, the code object of each key has the key's place as its seed."""
    codes = codes or [code_object(target, seed=i) for i in range(len(keys))]
    table: dict[str, object] = {
        "format_version": 1,
        "gfx_arches": [target],
        "compression_scheme": "zstd-per-kernel" if packed else "none",
        "toc": {
            key: {target: {"type": "hsaco", "ordinal": i, "original_size": len(codes[i])}}
            for i, key in enumerate(keys)
        },
    }
    if packed:
        frames = (struct.pack("<I", len(frame)) + frame for frame in map(zstd, codes))
        body = struct.pack("<I", len(codes)) + b"".join(frames)
        table |= {"zstd_offset": 64, "zstd_size": len(body)}
    else:
        body = b"".join(codes)
        table["blobs"] = [
            {"offset": 64 + sum(map(len, codes[:i])), "size": len(code)} for i, code in enumerate(codes)
        ]
    return (b"KPAK" + struct.pack("<IQ", 1, 64 + len(body))).ljust(64, b"\0") + body + msgpack(table)


def tensile_index(*parts: str) -> bytes:
    """A lazy index, which names the parts that the library loads on first use."""
    rows = [{"library": {"type": "Placeholder", "value": part}} for part in parts]
    return msgpack({"library": {"type": "Problem", "rows": rows}, "solutions": []})


def undefined_device_symbol(folder: Path) -> dict[str, bytes]:
    """A wheel's files, with a code object for gfx90a that only the HSA runtime's loader finds fault with."""
    source = "extern __global int table[]; __kernel void k(__global int* x) { *x = table[0]; }"
    flags = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-fvisibility=default"]
    run("clang-15", *flags, "-cl-std=CL2.0", "-x", "cl", "-c", "-", "-o", folder / "k.o", stdin=source)
    run("ld.lld-15", "-shared", folder / "k.o", "-o", folder / "k.hsaco")
    return {"pkg/kernel.hsaco": (folder / "k.hsaco").read_bytes()}
