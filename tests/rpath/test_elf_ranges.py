"""Shrinking mapped data, stub libraries, and the facts that only other code asks for."""

import re

import pytest
from elf_samples import (
    AARCH64,
    DRIVER,
    GCC,
    GOLD,
    LLD,
    QEMU,
    assert_readelf_accepts,
    compile_c,
    cross_compiler,
    drop_section_headers,
    library,
)

from kit.clients import client
from kit.programs import PYTHON, dynamic_entries, run

BLOBS = """
#include <stdio.h>
#define BLOB(name) LINKAGE const char name[200000] __attribute__((section("blobs"), aligned(4096))) = #name;
BLOB(first) BLOB(second) BLOB(third)
const char* volatile aims[] __attribute__((section("pointers"))) = {first, second, third};
static const char after[] __attribute__((section("blobs_neighbour"))) = "after";
static char zeroed[100000];
void show(void) { printf("%s %s %s %s %d", aims[0], aims[1], aims[2], after, zeroed[99999]); }
"""
MAIN = "void show(void); int main(void) { show(); }"
SHOWN = "first second third after 0"
LAYOUTS = {
    "gnu": (GCC, ["-shared", "-DLINKAGE=static"]),
    "gold": (GOLD, ["-shared", "-DLINKAGE=static"]),
    "lld": (LLD, ["-shared", "-DLINKAGE=static"]),
    "relr": (GCC, ["-shared", "-DLINKAGE=static", "-Wl,-z,pack-relative-relocs"]),
    "symbols": (GCC, ["-shared", "-DLINKAGE="]),
    "lld-symbols": (LLD, ["-shared", "-DLINKAGE="]),
    "one-segment": (GCC, ["-shared", "-DLINKAGE=static", "-Wl,-z,noseparate-code"]),
    "pie": (GCC, ["-pie", "-DLINKAGE=static"]),
    "lld-pie": (LLD, ["-pie", "-DLINKAGE=static"]),
    "fixed-address": (GCC, ["-no-pie", "-DLINKAGE=static"]),
    "aarch64": (AARCH64, ["-shared", "-DLINKAGE=static"]),
}


def addresses(path):
    symbols = (line.split() for line in run("nm", "--defined-only", path).stdout.splitlines())
    return {name: address for address, _, name in symbols if name not in ("first", "second", "third")}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_shrunk_data_leaves_the_file_and_no_other_address_moves(tmp_path, layout):
    compiler, flags = LAYOUTS[layout]
    is_library = "-shared" in flags
    file = compile_c(
        tmp_path / "blobs", BLOBS + ("" if is_library else MAIN), "-fPIC", *flags, compiler=compiler
    )
    main = compile_c(tmp_path / "main", MAIN, file, compiler=compiler) if is_library else file
    launcher, strip = (QEMU, "aarch64-linux-gnu-strip") if layout == "aarch64" else ([], "strip")
    before, size = addresses(file), file.stat().st_size

    assert run(DRIVER, "shrink", file, file).stdout == ""
    assert addresses(file) == before
    shrunk = file.read_bytes()
    for tool in (["true"], [strip], ["llvm-strip-19"], [client("patchelf"), "--add-rpath", "/more" * 20]):
        file.write_bytes(shrunk)
        assert run(*tool, file).stderr == ""
        assert_readelf_accepts(file)
        assert run(*launcher, main).stdout == SHOWN
        if "--add-rpath" not in tool:
            assert file.stat().st_size < size - 450_000


def test_an_exported_symbol_follows_its_data(tmp_path):
    file = compile_c(tmp_path / "blobs", BLOBS, "-fPIC", "-shared", "-DLINKAGE=")
    run(DRIVER, "shrink", file, file)
    script = (
        "import ctypes, sys; print((ctypes.c_char * 32).in_dll(ctypes.CDLL(sys.argv[1]), 'second').value)"
    )
    assert run(PYTHON, "-c", script, file).stdout == "b'second'\n"
    assert len(re.findall(r" 32 OBJECT .* second$", run("readelf", "-Ws", file).stdout, re.MULTILINE)) == 2


@pytest.mark.parametrize(
    ("more", "flags", "reason"),
    [
        ("const char* stray = second + 100;", [], "another pointer"),
        ("const char* stray = second + 100;", ["-Wl,-z,pack-relative-relocs"], "another pointer"),
        ('const char extra[9] __attribute__((section("blobs"))) = "x";', [], "the symbol extra"),
    ],
)
def test_other_references_into_the_data_make_it_unsafe(tmp_path, more, flags, reason):
    file = compile_c(tmp_path / "blobs", BLOBS + more, "-fPIC", "-shared", "-DLINKAGE=static", *flags)
    result = run(DRIVER, "shrink", file, tmp_path / "out", status=1)
    assert f"unsafe: {reason}" in result.stdout
    assert reason in result.stderr
    assert not (tmp_path / "out").exists()


OPEN_BOTH = """
#include <dlfcn.h>
int main(int count, char** paths) {
  int (*through_stub)(void) = dlsym(dlopen(paths[1], RTLD_NOW), "answer");
  return through_stub == dlsym(dlopen(paths[2], RTLD_NOW), "answer") ? through_stub() : 1;
}
"""


@pytest.mark.parametrize("machine", ["x86_64", "aarch64"])
def test_a_stub_leads_to_the_one_real_library(rockpack, tmp_path, machine):
    compiler, launcher = (AARCH64, QEMU) if machine == "aarch64" else (GCC, [])
    real = library(tmp_path / "real/libanswer.so.1", compiler=compiler)
    stub = tmp_path / "libanswer.so"
    run(DRIVER, "stub", real, stub)
    assert_readelf_accepts(stub)
    rockpack("elf", "--force-rpath", "--set-rpath", "$ORIGIN/real", stub)
    assert stub.stat().st_size < 2000
    assert (dynamic_entries(stub, "SONAME"), dynamic_entries(stub, "NEEDED")) == ([stub.name], [real.name])
    main = compile_c(tmp_path / "main", OPEN_BOTH, compiler=compiler)
    for tool in ("true", f"{machine}-linux-gnu-strip"):
        run(tool, stub)
        assert_readelf_accepts(stub)
        run(*launcher, main, stub, real, status=7)


VERSIONED = """
#include <stdio.h>
extern int maybe(void) __attribute__((weak));
int old(void) { return puts(""); }
int current(void) { return maybe(); }
int mangled(void) __asm__("_ZN2at6tensorEi");
int mangled(void) { return 0; }
__asm__(".symver old, answer@V1; .symver current, answer@@V2");
"""


@pytest.mark.parametrize("hash_style", ["gnu", "sysv"])
def test_symbols_read_the_same_without_section_headers(tmp_path, hash_style):
    (tmp_path / "versions").write_text("V1 { }; V2 { } V1;")
    flags = f"-Wl,--version-script={tmp_path}/versions,--hash-style={hash_style}"
    file = library(tmp_path / "libv.so", flags, source=VERSIONED)
    symbols = run(DRIVER, "symbols", file).stdout
    assert set(symbols.splitlines()) >= {
        "import|puts|GLIBC_2.2.5|libc.so.6||",
        "import|maybe|||weak|",
        "export|answer|V1|||old",
        "export|answer|V2|||",
        "export|at::tensor(int)||||",
    }
    drop_section_headers(file)
    assert run(DRIVER, "symbols", file).stdout == symbols


def test_imports_of_a_file_with_no_exports_and_no_section_headers(tmp_path):
    file = library(
        tmp_path / "lib.so", "-fvisibility=hidden", source='int puts(char*); int f(void) { return puts(""); }'
    )
    drop_section_headers(file)
    assert "import|puts|" in run(DRIVER, "symbols", file).stdout


def test_kinds_of_file(tmp_path):
    def facts(*flags, compiler=GCC):
        file = compile_c(tmp_path / "file", "int main(void) { return 0; }", *flags, compiler=compiler)
        return run(DRIVER, "facts", file).stdout.split()

    assert facts("-static")[0] == facts("-static-pie")[0] == "static_executable"
    assert facts("-c")[0] == "other"
    assert facts("-shared", compiler=cross_compiler("i386-linux-gnu"))[:2] == ["shared_library", "i686"]
    assert facts("-shared", "-Wl,-z,x86-64-v3") == ["shared_library", "x86_64", "4"]
    assert facts("-no-pie")[0] == facts("-pie")[0] == "executable"
    run("objcopy", "--only-keep-debug", tmp_path / "file")
    assert run(DRIVER, "facts", tmp_path / "file").stdout.startswith("other")
    assert run(DRIVER, "facts", "/lib/x86_64-linux-gnu/libc.so.6").stdout.startswith("shared_library")
