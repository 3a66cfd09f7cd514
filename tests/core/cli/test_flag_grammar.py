"""The spellings of flags that scripts rely on."""

import json
import shlex

import pytest

from kit.verifying import plain_wheel


@pytest.fixture
def build(rockpack, tmp_path):
    """Builds with these words last, and returns the folders that got a dist."""
    wheel = plain_wheel(tmp_path)

    def build(words, status=0):
        rockpack("build", "--verify", "static", wheel, *shlex.split(words), status=status)
        return [path.parent.name for path in tmp_path.glob("*/manifest")]

    return build


@pytest.mark.parametrize(
    ("words", "folder"),
    [
        ("--output out", "out"),
        ("--output=out", "out"),
        ("--output=a=b", "a=b"),
        ("--output=a=", "a="),
        ("--output a,b", "a,b"),
        ("--output 'a b'", "a b"),
        ("-o out", "out"),
        ("-oout", "out"),
        ("-o=out", "=out"),
        ("-o -", "-"),
        ("-o -out", "-out"),
        ("-o --out", "--out"),
        ("--output=-out", "-out"),
        ("-o out --output=out", "out"),
        ("-j2", "dist"),
        ("-j 2 -oout", "out"),
        ("--jobs=2", "dist"),
        ("--no-cache --no-cache", "dist"),
        ("-o out --", "out"),
    ],
)
def test_a_spelling_that_works(build, words, folder):
    assert build(words) == [folder]


@pytest.mark.parametrize(
    "words",
    [
        "--output",
        "-o",
        "--output=",
        "--output= out",
        "--output ''",
        "-o --no-cache",
        "-o -j",
        "--output=--no-cache",
        "-o one -o two",
        "-o one --output two",
        "-o one -o two -o one --output=two",
        "--out out",
        "--OUTPUT out",
        "-x",
        "-jx",
        "-j",
        "-j -1",
        "--no-cache=yes",
        "--no-cache=false",
        "--dry-run=0",
        "--compression=tight",
    ],
)
def test_a_spelling_that_is_refused(build, words):
    assert build(words, status=2) == []


@pytest.mark.parametrize("words", ["--dry-run", "--dry-run=true"])
def test_a_switch_takes_no_word(rockpack, tmp_path, words):
    assert "pure/selftest.py" in rockpack("build", words, plain_wheel(tmp_path)).stdout
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize("words", ["--format wheel --format conda", "--format=wheel,conda"])
def test_a_list_flag_adds_up_and_takes_one_word_each_time(rockpack, tmp_path, words):
    result = rockpack("build", *words.split(), plain_wheel(tmp_path), "--dry-run", "--json")
    assert [plan["format"] for plan in json.loads(result.stdout)["plans"]] == ["wheel", "conda"]


def test_an_empty_command_turns_the_launcher_off(rockpack, tmp_path):
    (tmp_path / "rockpack.yaml").write_text("verify: {launcher: absent, tests: [{run: 'true'}]}")
    wheel = plain_wheel(tmp_path)
    assert "absent" in rockpack("verify", wheel, status=2).stderr
    rockpack("verify", "--launcher=", wheel)
    rockpack("verify", "--launcher", "", wheel)


@pytest.mark.parametrize("name", ["-", "-x", "--json", "--config=x", "--"])
def test_after_two_dashes_any_word_is_an_operand(rockpack, tmp_path, name):
    (tmp_path / name).write_text("schema: 1")
    assert f"{name} is valid" in rockpack("check", "--", name).stdout


@pytest.mark.parametrize("words", ["--help", "-h", "--bogus --help", "--help a b c"])
def test_help_wins_over_other_mistakes(rockpack, words):
    assert "rockpack inspect" in rockpack("inspect", *words.split()).stdout
