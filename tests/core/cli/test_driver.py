"""What all commands share: parsing, errors, exit codes and the console."""

import json
import os
import pty
import re
import signal
import subprocess

import pytest

from kit.programs import ROCKPACK, run


def test_version(rockpack):
    assert re.fullmatch(r"rockpack \d+\.\d+\.\d+\n", rockpack("--version").stdout)


def test_help_goes_to_stdout_only_when_asked_for(rockpack):
    assert "plugin test" in rockpack("--help").stdout
    assert rockpack("help", "inspect").stdout == rockpack("inspect", "-h").stdout != ""
    bare = rockpack("plugin", status=2)
    assert bare.stdout == "" and "plugin new" in bare.stderr


@pytest.mark.parametrize(
    "words, expected",
    [
        ("biuld", "did you mean `rockpack build`?"),
        ("plugin tset", "did you mean `rockpack plugin test`?"),
        ("inspect x --htlm=y", "did you mean --html?"),
        ("inspect", "FILE is missing"),
        ("inspect a b", "unexpected argument 'b'"),
        ("inspect a --html", "--html"),
        ("inspect --html= a", "--html needs a value"),
        ("publish dist --to --dry-run", "--to needs a value"),
        ("inspect a --html x --html y", "given twice"),
        ("verify --level high", "use one of: static, load, dispatch, gpu"),
        ("verify --timeout soon", "--timeout: 'soon' is not a duration"),
        ("completions csh", "bash, zsh, fish"),
    ],
)
def test_wrong_usage(rockpack, words, expected):
    result = rockpack(*words.split(), status=2)
    assert expected in result.stderr and result.stdout == ""


def test_words_after_two_dashes_are_operands(rockpack, tmp_path):
    assert "an argument is empty" in rockpack("check", "", status=2).stderr
    (tmp_path / "--help").write_text("schema: 1")
    assert "--help is valid" in rockpack("check", "--", "--help").stdout


def test_with_json_an_error_is_also_json(rockpack):
    result = rockpack("inspect", "absent.whl", "--json", status=1)
    report = json.loads(result.stdout)
    assert report["exit_code"] == 1
    assert "absent.whl" in report["errors"][0]["message"] and "absent.whl" in result.stderr


@pytest.mark.parametrize("words", ["--version", "schema --json"])
def test_a_failed_write_is_an_error(words):
    with open("/dev/full", "w") as full:
        result = subprocess.run([ROCKPACK, *words.split()], stdout=full, stderr=subprocess.PIPE, text=True)
    assert result.returncode == 1 and "No space left" in result.stderr


@pytest.mark.parametrize("words", ["check", "elf --set-rpath @rockpack.yaml x.so"])
def test_an_interrupt_ends_it_by_that_signal_while_it_waits_for_input(tmp_path, words):
    os.mkfifo(tmp_path / "rockpack.yaml")
    with subprocess.Popen([ROCKPACK, *words.split()], cwd=tmp_path, stdout=subprocess.DEVNULL) as process:
        # Opening returns once rockpack reads, and so has its handlers in place.
        with open(tmp_path / "rockpack.yaml", "w"):
            process.send_signal(signal.SIGTERM)
            assert process.wait(60) == -signal.SIGTERM


@pytest.mark.parametrize("no_color, coloured", [("", True), ("1", False)])
def test_colour_on_a_terminal_unless_no_color(no_color, coloured):
    reader, terminal = pty.openpty()
    result = subprocess.run([ROCKPACK, "biuld"], stderr=terminal, env={"TERM": "xterm", "NO_COLOR": no_color})
    text = os.read(reader, 4096)
    os.close(terminal)
    os.close(reader)
    assert result.returncode == 2
    assert b"error:" in text and (b"\x1b[" in text) == coloured


def test_a_name_drives_neither_the_terminal_nor_a_workflow():
    name = "a\x1b[2J\x9b\r\n::error::x\n \u2003::add-mask::y ##[error]z"
    result = run(ROCKPACK, "inspect", name, "--json", env={"GITHUB_ACTIONS": "true"}, status=1)
    lines = (result.stdout + result.stderr).splitlines()
    assert not any(line.strip().startswith("::") or "##[" in line for line in lines)
    assert "\x1b" not in result.stderr and "\x9b" not in result.stderr
    assert name in json.loads(result.stdout)["errors"][0]["message"]
