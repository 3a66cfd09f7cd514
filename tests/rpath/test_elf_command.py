"""`rockpack elf` beside the real patchelf."""

import json
import os
import shutil
import struct

import pytest
from elf_samples import LONG, compile_c, library

from kit.clients import client
from kit.programs import ROCKPACK, dynamic_entries, run

QUESTIONS = ["--print-needed", "--print-execstack", "--print-rpath", "--print-soname"]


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
        (["--rename-dynamic-symbols", "map"], "does not support --rename-dynamic-symbols"),
        (["--set-rpath", "/x", "--no-default-lib"], "does not support --no-default-lib"),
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
