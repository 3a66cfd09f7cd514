"""Every kind of file is edited, then judged by readelf and by running it."""

import struct
import zipfile

import pytest
from elf_samples import (
    AARCH64,
    GCC,
    GOLD,
    LLD,
    LONG,
    QEMU,
    assert_readelf_accepts,
    compile_c,
    cross_compiler,
    drop_section_headers,
    library,
    segments,
)

from kit.clients import client
from kit.programs import dynamic_entries, run

# Checks what the kernel and the loader say about every file's program headers.
MAIN = """
#define _GNU_SOURCE
#include <link.h>
int answer(void);
char variables[1 << 20];
static int lacks_dynamic(struct dl_phdr_info* file, size_t size, void* data) {
  for (int i = 0; i < file->dlpi_phnum; ++i)
    if (file->dlpi_phdr[i].p_type == PT_DYNAMIC) return 0;
  return 1;
}
int main(void) { return dl_iterate_phdr(lacks_dynamic, 0) ? 1 : answer() + variables[1000000]; }
"""
RENAMED = "libanswer-0123456789abcdef.so.1"
KINDS = {
    "gnu": (GCC, []),
    "fixed-address": (GCC, ["-no-pie"]),
    "one-segment-2MB-pages": (GCC, ["-Wl,-z,noseparate-code,-z,max-page-size=0x200000,--hash-style=sysv"]),
    "gold": (GOLD, []),
    "lld": (LLD, []),
    "lld-fixed-address": (LLD, ["-no-pie"]),
    "aarch64": (AARCH64, []),
}


def make_pair(folder, compiler=GCC, flags=()):
    """A program, and a library with a versioned symbol that it cannot find yet."""
    (folder / "versions").write_text("ANSWER_1 { answer; };")
    shared = [flag for flag in flags if flag != "-no-pie"]
    script = f"-Wl,--version-script={folder}/versions"
    answer = library(folder / "lib/libanswer.so.1", script, *shared, compiler=compiler)
    return compile_c(folder / "main", MAIN, answer, *flags, compiler=compiler), answer


def relink(rockpack, main, answer):
    """Renames the library, and tells the program where it is."""
    rockpack("elf", "--set-soname", RENAMED, "--force-rpath", "--set-rpath", LONG, answer)
    rockpack(
        "elf",
        "--replace-needed",
        answer.name,
        RENAMED,
        "--add-needed",
        "libm.so.6",
        "--set-rpath",
        f"{LONG}:$ORIGIN/lib",
        main,
    )
    return answer.rename(answer.with_name(RENAMED))


def assert_old_kernels_find_the_headers(program):
    [(offset, address, _)] = segments(program, "PHDR")
    first_offset, first_address, _ = segments(program, "LOAD")[0]
    assert address - offset == first_address - first_offset


@pytest.mark.parametrize("kind", KINDS)
def test_edited_files_run_also_after_strip_and_patchelf(rockpack, tmp_path, kind):
    main, answer = make_pair(tmp_path, *KINDS[kind])
    launcher, strip = (QEMU, "aarch64-linux-gnu-strip") if kind == "aarch64" else ([], "strip")
    run(*launcher, main, status=127)
    answer = relink(rockpack, main, answer)

    assert dynamic_entries(answer, "SONAME") == [RENAMED]
    assert dynamic_entries(answer, "RPATH") == [LONG]
    assert dynamic_entries(main, "NEEDED")[:2] == ["libm.so.6", RENAMED]
    assert f"File: {RENAMED}" in run("readelf", "-WV", main).stdout
    assert_old_kernels_find_the_headers(main)
    if kind == "aarch64":
        assert {alignment for _, _, alignment in segments(answer, "LOAD")} == {0x10000}
    edited = {path: path.read_bytes() for path in (main, answer)}
    for tool in (["true"], [strip], ["llvm-strip-19"], [client("patchelf"), "--add-rpath", LONG * 2]):
        for path, content in edited.items():
            path.write_bytes(content)
            assert run(*tool, path).stderr == ""
            assert_readelf_accepts(path)
        run(*launcher, main, status=7)


@pytest.mark.parametrize("kind", ["gnu", "fixed-address", "lld", "aarch64"])
def test_files_with_no_section_headers(rockpack, tmp_path, kind):
    main, answer = make_pair(tmp_path, *KINDS[kind])
    drop_section_headers(main)
    drop_section_headers(answer)
    relink(rockpack, main, answer)
    assert_old_kernels_find_the_headers(main)
    run(*(QEMU if kind == "aarch64" else []), main, status=7)


@pytest.mark.parametrize("kind", ["gnu", "fixed-address", "lld"])
def test_files_that_patchelf_has_rearranged(rockpack, tmp_path, kind):
    main, answer = make_pair(tmp_path, *KINDS[kind])
    for path in (main, answer):
        run(client("patchelf"), "--set-rpath", "/short" * 3, "--add-needed", "libdl.so.2", path)
    assert_readelf_accepts(relink(rockpack, main, answer))
    assert_readelf_accepts(main)
    run(main, status=7)


def test_program_headers_that_were_moved_to_the_end(rockpack, tmp_path):
    main, answer = make_pair(tmp_path)
    content = bytearray(answer.read_bytes())
    (start,), (count,) = struct.unpack_from("<Q", content, 32), struct.unpack_from("<H", content, 56)
    content += bytes(-len(content) % 8)
    struct.pack_into("<Q", content, 32, len(content))
    answer.write_bytes(content + content[start : start + count * 56])
    run(main, env={"LD_LIBRARY_PATH": answer.parent}, status=7)

    # No segment maps them, which is an oddity but not the edit's fault.
    rockpack("elf", "--set-execstack", answer)
    rockpack("elf", "--clear-execstack", answer)
    assert_readelf_accepts(relink(rockpack, main, answer))
    run(main, status=7)


@pytest.mark.parametrize("target", ["i386-linux-gnu", "powerpc-linux-gnu", "powerpc64-linux-gnu"])
def test_other_word_sizes_and_byte_orders(rockpack, tmp_path, target):
    compiler = cross_compiler(target)
    (tmp_path / "versions").write_text("ANSWER_1 { answer; };")
    answer = library(
        tmp_path / "libanswer.so.1", f"-Wl,--version-script={tmp_path}/versions", compiler=compiler
    )
    user = library(
        tmp_path / "libuser.so",
        answer,
        source="int answer(void); int f(void) { return answer(); }",
        compiler=compiler,
    )
    symbols = run("readelf", "-W", "--dyn-syms", user).stdout
    rockpack("elf", "--replace-needed", answer.name, RENAMED, "--set-rpath", LONG, "--set-execstack", user)

    assert_readelf_accepts(user)
    assert run("readelf", "-W", "--dyn-syms", user).stdout == symbols
    assert f"File: {RENAMED}" in run("readelf", "-WV", user).stdout
    questions = ["--print-soname", "--print-rpath", "--print-execstack", "--print-needed", user]
    expected = f"libuser.so\n{LONG}\nexecstack: X\n{RENAMED}\n"
    assert rockpack("elf", *questions).stdout == run(client("patchelf"), *questions).stdout == expected


@pytest.mark.parametrize("headers", [True, False])
@pytest.mark.parametrize("kind", ["gnu", "lld"])
def test_ten_edits_do_not_keep_growing_a_file(rockpack, tmp_path, kind, headers):
    main, answer = make_pair(tmp_path, *KINDS[kind])
    if not headers:
        drop_section_headers(main)
    rockpack("elf", "--set-rpath", LONG, main)
    size, loads = main.stat().st_size, len(segments(main, "LOAD"))
    for turn in range(10):
        rockpack("elf", "--set-rpath", f"{LONG}/{str(turn) * turn}:{answer.parent}", main)
    assert main.stat().st_size <= size + len(str(answer.parent)) + 32
    assert len(segments(main, "LOAD")) == loads
    run(main, status=7)


@pytest.mark.parametrize("headers", [True, False])
def test_a_name_that_shares_the_tail_of_an_rpath_survives(rockpack, tmp_path, headers):
    answer = library(tmp_path / "libanswer.so", "-Wl,-rpath,/home/builder/answer")
    assert answer.read_bytes().count(b"/home/builder/answer\0") == 1
    assert " answer\n" not in run("readelf", "-p.dynstr", answer).stdout, "the linker should share the tail"
    main = compile_c(tmp_path / "main", MAIN, answer, "-Wl,-rpath,$ORIGIN")
    if not headers:
        drop_section_headers(answer)
    size = answer.stat().st_size
    for rpath in ("/short", "/as/long/as/it/was/x"):
        rockpack("elf", "--set-rpath", rpath, answer)
        assert dynamic_entries(answer, "RUNPATH") == [rpath]
        assert (answer.stat().st_size == size) == (rpath == "/short")
        run(main, status=7)
    assert b"/home/builder" not in answer.read_bytes()


def test_an_rpath_that_is_the_tail_of_another_name_is_not_blanked(rockpack, tmp_path):
    answer = library(tmp_path / "libanswer.so", "-Wl,-rpath,swer")
    main = compile_c(tmp_path / "main", MAIN, answer, "-Wl,-rpath,$ORIGIN")
    rockpack("elf", "--set-rpath", "/x", answer)
    run(main, status=7)


PRINT_STACK = """
#include <stdio.h>
#include <string.h>
int main(void) {
  char line[512];
  for (FILE* maps = fopen("/proc/self/maps", "r"); fgets(line, sizeof line, maps);)
    if (strstr(line, "[stack]")) fputs(line, stdout);
}
"""


@pytest.mark.parametrize("flags", [["-static"], ["-static-pie"], []])
def test_the_stack_of_static_and_dynamic_programs(rockpack, tmp_path, flags):
    main = compile_c(tmp_path / "main", PRINT_STACK, "-Wl,-z,execstack", *flags)
    assert rockpack("elf", "--print-execstack", main).stdout == "execstack: X\n"
    rockpack("elf", "--clear-execstack", "--remove-rpath", main)
    assert run(client("patchelf"), "--print-execstack", main).stdout == "execstack: -\n"
    assert " rw-p " in run(main).stdout
    if flags:
        assert "linked statically" in rockpack("elf", "--set-rpath", LONG, main, status=1).stderr


def test_a_missing_stack_header_is_added(rockpack, tmp_path):
    main, answer = make_pair(tmp_path, LLD, ["-Wl,-z,nognustack"])
    assert rockpack("elf", "--print-execstack", answer).stdout == "execstack: ?\n"
    rockpack("elf", "--clear-execstack", answer, main)
    assert run(client("patchelf"), "--print-execstack", answer).stdout == "execstack: -\n"
    assert_readelf_accepts(answer)
    run(main, env={"LD_LIBRARY_PATH": answer.parent}, status=7)


@pytest.mark.parametrize("flags", [["-pie"], ["-no-pie"]])
def test_a_longer_and_a_shorter_interpreter(rockpack, tmp_path, flags):
    main = compile_c(tmp_path / "main", "int main(void) { return 7; }", *flags)
    for name in (tmp_path / "a-loader-with-a-long-name", "./ld"):
        (tmp_path / name).symlink_to("/lib64/ld-linux-x86-64.so.2")
        rockpack("elf", "--set-interpreter", name, main)
        assert f"interpreter: {name}]" in run("readelf", "-Wl", main).stdout
        run(main, cwd=tmp_path, status=7)


def test_an_appended_archive_stays_at_the_end(rockpack, tmp_path):
    main = compile_c(tmp_path / "main", "int main(void) { return 7; }")
    with zipfile.ZipFile(main, "a") as archive:
        archive.writestr("data", "kept")
    ending = main.read_bytes()[-100:]
    rockpack("elf", "--set-rpath", LONG, main)
    assert main.read_bytes().endswith(ending)
    run(main, status=7)
