"""The kit itself: it reuses no stale input, and takes no crash for an exit."""

import pytest

from kit.programs import PYTHON, run
from kit.store import SOURCE, made_once

FILES = {
    "helpers.py": """
SUFFIX = "suffix"
UNUSED = "unused"
def decorate(text, mark="default"):
    return "helper" + text + mark
""",
    "recipe.py": """
import helpers
from helpers import decorate
from kit.store import made_once
WORDS = {"table": ["constant"], "set": {"a", "b", "c", "d"}}
def fixture(captured):
    def make(folder):
        folder.mkdir()  # comment
        parts = ["body", captured, *[word + "nested" for word in WORDS["table"]], helpers.SUFFIX]
        (folder / "text").write_text(decorate(" ".join(parts)))
        print("made")
    return made_once("inputs/sample", make)
print((fixture("argument") / "text").read_text())
""",
}


@pytest.fixture
def use_fixture(tmp_path):
    """Runs the recipe in a new process, after one replacement in its files."""

    def use(old="", new=""):
        for name, text in FILES.items():
            (tmp_path / name).write_text(text.replace(old, new))
        env = {"ROCKPACK_TEST_STORE": tmp_path / "store", "PYTHONPATH": SOURCE / "tests"}
        return run(PYTHON, "-B", tmp_path / "recipe.py", env=env).stdout

    return use


@pytest.mark.parametrize("part", ["body", "nested", "argument", "constant", "helper", "default", "suffix"])
def test_an_edited_recipe_is_made_again(use_fixture, part):
    assert "edited" not in use_fixture()
    assert "edited" in use_fixture(f'"{part}"', '"edited"')


@pytest.mark.parametrize("edit", [(), ("# comment", "# longer\n"), ('"unused"', '"other"')], ids=str)
def test_an_unchanged_recipe_is_reused(use_fixture, edit):
    first = use_fixture()
    assert first == "made\n" + use_fixture(*edit)


def test_a_value_that_cannot_be_compared_is_refused():
    opaque = object()
    with pytest.raises(TypeError, match="cannot depend on"):
        made_once("inputs/opaque", lambda folder: opaque)


@pytest.mark.parametrize("status", [None, (0, 1, 2)], ids=str)
def test_a_crash_is_no_exit_code(status):
    assert run("sh", "-c", "exit 2", status=status).returncode == 2
    with pytest.raises(AssertionError, match="ended with -11"):
        run("sh", "-c", "kill -SEGV $$", status=status)
