"""scripts/check-layers.py, on made-up trees with the real table."""

import pytest

from kit.conda import write_files
from kit.programs import PYTHON, run
from kit.store import SOURCE

TABLE = (SOURCE / "cmake/layers.cmake").read_text()


@pytest.fixture
def check(tmp_path):
    def check(files, status=1):
        write_files(tmp_path, {"cmake/layers.cmake": TABLE} | files)
        return run(PYTHON, SOURCE / "scripts/check-layers.py", tmp_path, status=status).stderr

    return check


def test_a_sound_tree_passes(check):
    files = {
        "core/cli/a.cc": '#include "core/gate/a.h"\n#include "base/a.h"\nint f() { return puts(""); }',
        "core/plugin/a.cc": '#include <rockpack/plugin.h>\n#include "core/plugin/a.h"\n#include <fmt/core.h>',
        "core/rocm/a.cc": '#include "embedded/gpus.yaml.inc"\n/*\n#include "core/cli/a.h"\n*/',
        "plugins/wheel/a.cc": '#include <rockpack/plugin.hpp>\n#include "../errors.h"',
        "runtime/probe/a.cc": '#include "runtime/probe/a.h"\n#include "b.h"\nint f() { return puts(""); }',
        "tests/a.cc": '#include "core/cli/a.h"\n#include "runtime/probe/a.h"',
    }
    assert check(files, status=0) == ""


@pytest.mark.parametrize(
    ("folder", "header", "used"),
    [
        ("core/plan", '"core/verify/a.h"', "core/verify"),
        ("core/plan", "<core/verify/a.h>", "core/verify"),
        ("core/plan", '"core/check/a.h"', "core/check"),
        ("core/check", '"core/plan/a.h"', "core/plan"),
        ("core/plan", '"base/../core/cli/a.h"', "core/cli"),
        ("core/plan", '"core/support/a.h"', "core/support"),
        ("core/plan", '"tests/a.h"', "tests"),
        ("core/plan", '"../model/a.h"', "core/model"),
        ("base", '"formats/a.h"', "formats"),
        ("plugins", '"rpath/a.h"', "rpath"),
        ("rpath", "<rockpack/plugin.h>", "plugins"),
        ("runtime", '"base/a.h"', "base"),
        ("core/cli", '"runtime/probe/a.h"', "runtime"),
    ],
)
def test_a_wrong_include_is_named_with_its_line_and_both_folders(check, folder, header, used):
    said = check({f"{folder}/a.cc": f"/* Two\n lines. */\n#  include {header}\n", "tests/a.h": ""})
    (line,) = said.splitlines()
    place, _, message = line.partition(": ")
    assert place == f"{folder}/a.cc:3"
    assert {folder, used} <= {word.strip(":;") for word in message.split()}


@pytest.mark.parametrize("folder", ["core/support", "core"])
def test_a_source_folder_must_be_in_a_row(check, folder):
    assert f"{folder} is in no row" in check({f"{folder}/a.h": ""})


def test_the_rows_come_from_the_table(check):
    files = {"base/a.cc": '#include "formats/a.h"'}
    assert check(files | {"cmake/layers.cmake": 'set(ROCKPACK_LAYERS\n  "base"\n  "formats")'}, 0) == ""
    assert "sets no ROCKPACK_LAYERS" in check(files | {"cmake/layers.cmake": ""})


@pytest.mark.parametrize(
    "code",
    [
        'printf("a")',
        'std::fprintf(file, "a")',
        'puts ("a")',
        'fmt::print("a")',
        "std::cout << 1",
        "std::cerr << 1",
        "fwrite(a, 1, 1, stdout)",
        "fflush(stderr)",
        "::write(STDERR_FILENO, a, 1)",
        "f(1'000, '\"', \"//\", stdout, 'a')",
    ],
)
def test_only_cli_may_print(check, code):
    said = check({"core/cli/a.cc": code, "core/verify/a.cc": f"\n{code};"})
    assert said.startswith("core/verify/a.cc:2: ") and "only core/cli may print" in said
    assert "core/cli/a.cc" not in said


def test_what_only_looks_like_printing_passes(check):
    code = """
        // Its stdout is captured.
        snprintf(a, 1, "printf(stderr)"); inputs(); result.stdout_text; child->stderr; fmt::format("a");
        dup2(pipe, STDOUT_FILENO);
        auto script = R"py(
        print("a", file=stderr)
        )py";"""
    assert check({"base/a.cc": code}, status=0) == ""
