"""`rockpack elf` beside the real patchelf."""

import json
import os
import re
import shutil
import struct

import pytest
from elf_samples import AARCH64, GCC, LLD, LONG, QEMU, assert_readelf_accepts, compile_c, library, segments

from kit.clients import client
from kit.programs import ROCKPACK, dynamic_entries, run

QUESTIONS = ["--print-needed", "--print-execstack", "--print-rpath", "--print-soname", "--print-os-abi"]


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    needed = library(folder / "used/libneeded.so")
    (folder / "unused").mkdir()
    rpath = f"-Wl,--disable-new-dtags,-rpath,{folder}/unused:$ORIGIN/x:{folder}/used"
    return library(folder / "liboriginal.so", needed, "-lm", rpath)


@pytest.fixture
def file(original, tmp_path):
    return tmp_path / shutil.copy(original, tmp_path)


@pytest.mark.parametrize(
    "flags",
    [
        ["--set-rpath", LONG],
        ["--set-rpath", "/first", "--set-rpath", "/last", "--force-rpath"],
        ["--add-rpath", LONG],
        ["--force-rpath", "--add-rpath", "$ORIGIN"],
        ["--remove-rpath"],
        ["--shrink-rpath"],
        ["--shrink-rpath", "--force-rpath", "--allowed-rpath-prefixes", "/opt:/usr"],
        ["--set-soname", "libother.so.2", "--print-soname"],
        ["--add-needed", "liba.so", "--add-needed", "libb.so"],
        ["--remove-needed", "libneeded.so", "--remove-needed", "libabsent.so"],
        ["--replace-needed", "libm.so.6", "libm-1234.so.6", "--replace-needed", "libneeded.so", "libn.so"],
        ["--set-execstack"],
        ["--clear-execstack"],
        ["--set-rpath", "@value"],
        ["--set-os-abi", "FreeBSD", "--print-os-abi"],
        ["--set-os-abi", "gnu hurd"],
        ["--no-default-lib", "--add-debug-tag"],
        ["--debug", "--no-sort", "--no-clobber-old-sections", "--page-size", "65536", "--set-rpath", LONG],
    ],
    ids=" ".join,
)
def test_the_same_flags_give_what_patchelf_gives(rockpack, tmp_path, file, flags):
    (tmp_path / "value").write_text("/from/a/file")
    theirs = shutil.copy(file, tmp_path / "theirs")
    assert (
        rockpack("elf", *flags, file).stdout == run(client("patchelf"), *flags, theirs, cwd=tmp_path).stdout
    )
    assert rockpack("elf", *QUESTIONS, file).stdout == run(client("patchelf"), *QUESTIONS, theirs).stdout
    for tag in ("NEEDED", "SONAME", "RPATH", "RUNPATH"):
        assert dynamic_entries(file, tag) == dynamic_entries(theirs, tag)
    for word in ("NODEFLIB", "(DEBUG)"):
        assert (word in run("readelf", "-d", file).stdout) == (word in run("readelf", "-d", theirs).stdout)


def test_questions_about_a_program_and_about_several_files(rockpack, tmp_path, file):
    main = compile_c(tmp_path / "main", "int main(void) {}")
    for words in ([*QUESTIONS, "--print-interpreter", main], [*QUESTIONS, main, file]):
        assert rockpack("elf", *words).stdout == run(client("patchelf"), *words).stdout
    assert "has no interpreter" in rockpack("elf", "--print-interpreter", file, status=1).stderr
    assert json.loads(rockpack("elf", "--json", "--print-soname", "--print-execstack", file).stdout) == {
        "files": [{"file": str(file), "soname": "liboriginal.so", "execstack": False}]
    }


def test_output_leaves_the_input_alone(rockpack, tmp_path, original, file):
    rockpack("elf", "--set-rpath", LONG, "--output", "out.so", file)
    assert dynamic_entries(tmp_path / "out.so", "RUNPATH") == [LONG]
    assert file.read_bytes() == original.read_bytes()
    os.mkfifo(tmp_path / "pipe")
    assert "not a regular file" in rockpack("elf", "--output", "pipe", file, status=1).stderr


def test_output_can_be_thrown_away(rockpack, original, file):
    rockpack("elf", "--set-rpath", LONG, "--output", "/dev/null", file)
    assert file.read_bytes() == original.read_bytes()


def test_an_ia64_program_lies_high_in_memory(rockpack, tmp_path):
    flags = ["-nostdlib", "-fPIE", "-pie", "-lm", "-Wl,-Ttext-segment=0x6000000000000000"]
    program = compile_c(tmp_path / "program", "void _start(void) {}", *flags)
    assert "outside the address space" in rockpack("elf", "--print-rpath", program, status=1).stderr
    data = bytearray(program.read_bytes())
    struct.pack_into("<H", data, 18, 50)  # EM_IA_64
    program.write_bytes(data)
    rockpack("elf", "--set-rpath", LONG, "--set-interpreter", LONG, program)
    printed = run(client("patchelf"), "--print-interpreter", "--print-rpath", program).stdout
    assert printed.split() == [LONG, LONG]


def test_a_file_is_replaced_through_its_symlink_with_its_mode_and_not_its_twin(
    rockpack, tmp_path, original, file
):
    file.chmod(0o2551)
    (tmp_path / "twin").hardlink_to(file)
    (tmp_path / "link").symlink_to(file.name)
    rockpack("elf", "--set-rpath", LONG, "link")
    assert (tmp_path / "link").is_symlink()
    assert dynamic_entries(file, "RUNPATH") == [LONG]
    assert file.stat().st_mode & 0o7777 == 0o2551
    assert (tmp_path / "twin").read_bytes() == original.read_bytes()


def test_an_edit_that_changes_nothing_writes_nothing(rockpack, file):
    inode = file.stat().st_ino
    rockpack("elf", "--set-soname", file.name, "--clear-execstack", "--add-needed", "libm.so.6", file)
    assert file.stat().st_ino == inode


def test_a_failed_write_loses_nothing(tmp_path, original, file):
    limited = ["env", "--ignore-signal=XFSZ", "prlimit", "--fsize=4096"]
    assert "cannot write" in run(*limited, ROCKPACK, "elf", "--set-rpath", LONG, file, status=1).stderr
    assert list(tmp_path.iterdir()) == [file]
    assert file.read_bytes() == original.read_bytes()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--set-rpath", "/x", "--build-resolution-cache"], "does not support --build-resolution-cache"),
        (["--page-size", "5000", "--set-soname", "x"], "a power of two"),
        (["--set-os-abi", "plan9"], "not the name of an OS ABI"),
        (["--replace-needed", "libm.so.6"], "--replace-needed needs OLD NEW"),
        (["--add-needed", ""], "--add-needed is empty"),
        (["--output", "out", "second"], "single input"),
    ],
)
def test_wrong_usage_is_refused_by_name(rockpack, original, file, words, message):
    assert message in rockpack("elf", file, *words, status=2).stderr
    assert file.read_bytes() == original.read_bytes()


@pytest.mark.parametrize(
    ("size", "message"), [(2, "not an ELF file"), (30, "corrupt"), (100, "corrupt"), (9000, "corrupt")]
)
def test_a_truncated_file_is_named(rockpack, file, size, message):
    os.truncate(file, size)
    errors = rockpack("elf", "--set-rpath", LONG, file, status=1).stderr
    assert message in errors
    assert file.name in errors


def test_stray_bytes_in_the_first_section_header_are_no_fault(rockpack, tmp_path):
    program = compile_c(tmp_path / "program", "int main(void) { return 7; }")
    data = bytearray(program.read_bytes())
    # As in a Go program whose program headers once grew over it.
    stray = struct.pack("<IIQQQQQQ", 2, 6, 0xDED018, 0x3231018, 0x3231018, 0xD0, 0xD0, 8)
    (table,) = struct.unpack_from("<Q", data, 40)
    data[table : table + len(stray)] = stray
    program.write_bytes(data)
    rockpack("inspect", program)
    rockpack("elf", "--set-rpath", LONG, program)
    assert dynamic_entries(program, "RUNPATH") == [LONG]
    run(program, status=7)


@pytest.mark.parametrize("kind", [["-shared", "-fPIC"], ["-no-pie"], ["-pie"]], ids=" ".join)
@pytest.mark.parametrize(
    ("linked", "flags"), [(0x10000, []), (0x200000, []), (0x1000, ["--page-size", "65536"])]
)
def test_a_new_segment_is_aligned_as_the_others_or_as_asked(rockpack, tmp_path, kind, linked, flags):
    file = compile_c(
        tmp_path / "file", "int main(void) { return 7; }", *kind, f"-Wl,-z,max-page-size={linked}"
    )
    before = segments(file, "LOAD")
    rockpack("elf", *flags, "--set-rpath", LONG, file)
    offset, address, alignment = segments(file, "LOAD")[len(before)]
    assert alignment == max(linked, 0x10000) and (address - offset) % alignment == 0
    assert address // alignment > before[-1][1] // alignment
    if "-shared" not in kind:
        run(file, status=7)


@pytest.mark.parametrize("style", ["gnu", "sysv", "both"])
@pytest.mark.parametrize(
    ("compiler", "runner"), [(GCC, []), (LLD, []), (AARCH64, QEMU)], ids=["ld", "lld", "aarch64"]
)
def test_renamed_symbols_are_found_under_their_new_names(rockpack, tmp_path, style, compiler, runner):
    count = 2200  # Relocations are rewritten 2,048 at a time.
    source = "".join(f"int v{i} = {i}; int f{i}(void) {{ return v{i}; }}\n" for i in range(count))
    (tmp_path / "versions").write_text("A { global: f1*; }; B { global: *; };")
    hashing = f"-Wl,--hash-style={style}"
    lib = library(
        tmp_path / "libmany.so",
        hashing,
        f"-Wl,--version-script={tmp_path}/versions",
        source=source,
        compiler=compiler,
    )
    declared = "".join(f"extern int v{i}; int f{i}(void);" for i in range(count))
    wrong = " || ".join(f"f{i}() != {i} || v{i} != {i}" for i in range(count))
    main = compile_c(
        tmp_path / "main",
        f"{declared} int main() {{ return {wrong} ? 1 : 7; }}",
        hashing,
        lib,
        f"-Wl,-rpath,{tmp_path}",
        compiler=compiler,
    )
    (tmp_path / "map").write_text("".join(f"f{i} new_f{i}\nv{i} new_v{i}\n" for i in range(0, count, 3)))
    rockpack("elf", "--rename-dynamic-symbols", "map", lib)
    assert "undefined symbol" in run(*runner, main, status=127).stderr
    rockpack("elf", "--rename-dynamic-symbols", "map", main)
    run(*runner, main, status=7)
    assert_readelf_accepts(lib)
    assert "new_f12@@A" in run("readelf", "-W", "--dyn-syms", lib).stdout


@pytest.mark.parametrize(
    ("text", "message"), [("a\n", "two names"), ("a@V b\n", "no version"), ("a b\na c\n", "twice")]
)
def test_a_wrong_symbol_map_is_refused(rockpack, tmp_path, file, text, message):
    (tmp_path / "map").write_text(text)
    assert message in rockpack("elf", "--rename-dynamic-symbols", "map", file, status=2).stderr


def test_a_symbols_version_is_cleared(rockpack, tmp_path):
    main = compile_c(tmp_path / "main", 'int chdir(const char*); int main(void) { return 7 + chdir("/"); }')
    rockpack("elf", "--clear-symbol-version", "chdir", main)
    symbols = run("readelf", "-W", "--dyn-syms", main).stdout
    assert "UND chdir\n" in symbols and "__libc_start_main@" in symbols
    run(main, status=7)


def test_a_table_that_moves_can_leave_its_old_bytes(rockpack, tmp_path, file):
    at = file.read_bytes().index(b"\0libneeded.so\0")
    rockpack("elf", "--add-rpath", LONG, "--output", "cleared", file)
    rockpack("elf", "--add-rpath", LONG, "--no-clobber-old-sections", file)
    assert (
        file.read_bytes().index(b"\0libneeded.so\0")
        == at
        != (tmp_path / "cleared").read_bytes().index(b"\0libneeded.so\0")
    )


@pytest.mark.unsanitized
def test_it_loads_no_library_but_libc(tmp_path):
    """Each further library would add to the time of every run."""
    lib = library(tmp_path / "libone.so")
    said = run(ROCKPACK, "elf", "--set-soname", "libtwo.so", lib, env={"LD_DEBUG": "files"}).stderr
    assert set(re.findall(r"file=(\S+)", said)) - {"libm.so.6"} == {"libc.so.6"}
    assert dynamic_entries(lib, "SONAME") == ["libtwo.so"]


@pytest.mark.parametrize("form", ["rel", "rela"])
def test_symbols_are_not_renamed_under_compressed_relocations(rockpack, tmp_path, form):
    source = "int value; int get(void) { return value; }"
    lib = library(
        tmp_path / "lib.so", f"-Wl,--pack-dyn-relocs=android,-z,{form}", source=source, compiler=LLD
    )
    before = lib.read_bytes()
    (tmp_path / "map").write_text("value new_value")
    assert "compressed" in rockpack("elf", "--rename-dynamic-symbols", "map", lib, status=1).stderr
    assert lib.read_bytes() == before


@pytest.mark.parametrize("words", ["--help x.so", "x.so -h", "--json --help", "--print-rpath x.so --help"])
def test_help_is_found_among_other_words(rockpack, words):
    assert "Usage: rockpack elf" in rockpack("elf", *words.split()).stdout


def test_a_value_may_look_like_the_help_flag(rockpack, tmp_path):
    lib = library(tmp_path / "lib.so")
    rockpack("elf", "--set-soname", "-h", lib)
    assert dynamic_entries(lib, "SONAME") == ["-h"]
