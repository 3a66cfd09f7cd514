"""A check that is shown as failed, or as not run though it was asked for, names its entry in the manual."""

import re

import pytest

from kit.cases import case
from kit.device_code import undefined_device_symbol
from kit.programs import PYTHON
from kit.store import SOURCE
from kit.wheels import compile_library, write_wheel

SEE = "  see: docs/reference/checks.md#"


def entries(result):
    assert SEE not in result.stdout
    return re.findall(f"^{SEE}(.*)", result.stderr, re.M)


def follows_its_errors(result):
    """Whether the line comes at the end of the last error."""
    last_error = result.stderr.rpartition("error: ")[2]
    return re.match(rf".*\n(  .*\n)*{SEE}", last_error) is not None


@pytest.fixture
def lacks_symbols(tmp_path):
    """A wheel with two libraries that each fail the check `symbols`."""
    files = {}
    for name in ["one", "two"]:
        source = f'extern "C" int absent_{name}(); int {name}() {{ return absent_{name}(); }}'
        files[f"pkg/lib{name}.so"] = compile_library(tmp_path / f"lib{name}.so", source).read_bytes()
    return write_wheel(tmp_path, "pkg", None, files)


@pytest.mark.parametrize("words", ["build --format wheel,conda", "build --dry-run", "repair", "verify"])
def test_a_static_failure_names_its_entry_once(rockpack, lacks_symbols, words):
    result = rockpack(*words.split(), lacks_symbols, status=3)
    assert "absent_one" in result.stderr and "absent_two" in result.stderr
    assert entries(result) == ["symbols"] and follows_its_errors(result)


def test_a_load_failure_names_its_entry_and_the_evidence_does_not(rockpack, tmp_path):
    words = ["--format", "wheel,conda", "--python", PYTHON, "--json"]
    result = rockpack("build", case("aborts"), *words, status=3)
    assert entries(result) == ["imports"] and follows_its_errors(result)
    stored = [path.read_text() for path in tmp_path.glob("dist/**/*.json")]
    assert stored and not any("checks.md" in text for text in stored)


def test_a_dispatch_failure_names_its_entry(rockpack, tmp_path):
    wheel = write_wheel(tmp_path, "pkg", None, undefined_device_symbol(tmp_path))
    words = ["--gpu", "gfx90a", "--verify", "dispatch", "--python", PYTHON]
    result = rockpack("build", wheel, *words, status=3)
    assert entries(result) == ["code-loads"] and follows_its_errors(result)


def test_a_test_that_times_out_names_the_entry_of_all_tests(rockpack, tmp_path):
    (tmp_path / "rockpack.yaml").write_text("verify: {tests: [{name: 'a: b', run: sleep 60, timeout: 1}]}")
    assert entries(rockpack("build", case("cpu_only"), "--python", PYTHON, status=3)) == ["test"]


def test_a_check_that_was_not_run_names_its_entry_only_if_it_was_asked_for(rockpack):
    words = ["--runtime", "system", "--gpu", "gfx90a", "--python", PYTHON]
    no_gpu = {"HIP_VISIBLE_DEVICES": "-1"}
    by_default = rockpack("build", case("kernel_only"), *words, env=no_gpu)
    assert "device not run" in by_default.stderr and entries(by_default) == []
    asked = rockpack("verify", "--level", "gpu", "--python", PYTHON, env=no_gpu, status=4)
    assert entries(asked) == ["device"]


def test_every_check_has_its_heading():
    names = re.findall(r'\{CheckKind::\w+, "([^":]+)', (SOURCE / "core/model/evidence.cc").read_text())
    kinds = re.search(
        r"enum class CheckKind \{(.*?)\};", (SOURCE / "core/model/evidence.h").read_text(), re.S
    )
    # The last kind, `unknown`, has no name of its own.
    assert len(names) == len(re.findall(r"^  \w+,", kinds[1], re.M)) - 1
    headings = re.findall(r"^### (.+)", (SOURCE / "docs/reference/checks.md").read_text(), re.M)
    assert [name for name in names if name not in headings] == []
