"""Tiny libraries and programs from the real linkers."""

import re
from pathlib import Path

from kit.programs import run
from kit.store import BUILD

DRIVER = BUILD / "bin/elf_driver"
GCC = ["gcc"]
LLD = ["gcc", "-B/usr/lib/llvm-19/bin", "-fuse-ld=lld"]
GOLD = ["gcc", "-fuse-ld=gold"]
AARCH64 = ["aarch64-linux-gnu-gcc"]
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
LONG = "/a/folder/with/a/name/that/no/linker/left/room/for"


def compile_c(path: Path, source: str, *flags: object, compiler: list[str] = GCC) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    run(*compiler, "-xc", "-", "-xnone", "-o", path, "-Wl,--no-as-needed", *flags, stdin=source)
    return path


def library(
    path: Path, *flags: object, source: str = "int answer(void) { return 7; }", compiler: list[str] = GCC
) -> Path:
    return compile_c(path, source, "-shared", "-fPIC", f"-Wl,-soname,{path.name}", *flags, compiler=compiler)


def cross_compiler(target: str) -> list[str]:
    """For a machine whose C library is not installed."""
    return ["clang-19", f"--target={target}", "-nostdlib", "-fuse-ld=lld"]


def drop_section_headers(path: Path) -> None:
    run("llvm-objcopy-19", "--strip-sections", path)


def assert_readelf_accepts(path: Path) -> None:
    complaints = run("readelf", "--wide", "--all", "--lint", path).stderr.splitlines()
    # Linkers leave empty sections.
    complaints = [
        line for line in complaints if not re.search("(tm_clone_table|got2)': has a size of zero", line)
    ]
    assert not complaints, complaints


def segments(path: Path, kind: str) -> list[tuple[int, int, int]]:
    """Offset, address and alignment."""
    rows = re.findall(rf"^ +{kind} +(\w+) (\w+) .* (\w+)$", run("readelf", "-Wl", path).stdout, re.MULTILINE)
    return [(int(offset, 16), int(address, 16), int(alignment, 16)) for offset, address, alignment in rows]
