"""What is made from the tables, judged by what reads it: shells, man, and a JSON Schema validator."""

import json
import os
import pty
import re
import select

import jsonschema
import pytest
import yaml

from kit.programs import PYTHON, ROCKPACK, run
from kit.store import BUILD, SOURCE

TARBALL = BUILD / "plugins/tarball.so"


def commands():
    return re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", run(ROCKPACK, "--help").stdout, re.M)


def flags_of(command):
    section = run(ROCKPACK, *command.split(), "--help").stdout.split("\nFlags:")[1].split("\n\n")[0]
    return set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", section, re.M))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", BUILD, "--prefix", prefix, "--component", "manual")
    return prefix / "share"


def type_into(shell, setup, line):
    """The command line after a Tab, in a real interactive shell."""
    pid, terminal = pty.fork()
    if pid == 0:
        os.execvpe(shell[0], shell, {"PATH": os.environ["PATH"], "TERM": "dumb", "HOME": "/nonexistent"})
    shown = b""

    def read_until(pattern):
        nonlocal shown
        while not (match := re.search(pattern, shown)):
            assert select.select([terminal], [], [], 60)[0], shown
            shown += os.read(terminal, 4096)
        return match

    try:
        os.write(terminal, f"""{setup}; rockpack() {{ echo "GOT""<$*>"; }}; PS1='REA''DY'\n""".encode())
        read_until(b"READY")
        os.write(terminal, f"rockpack {line}\t\n".encode())
        return read_until(b"GOT<(.*)>")[1].decode()
    finally:
        os.close(terminal)
        os.waitpid(pid, 0)


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
@pytest.mark.parametrize(
    "typed, completed",
    [
        ("ins", "inspect"),
        ("plugin n", "plugin new"),
        ("build a.whl --each", "build a.whl --each-gpu"),
        ("verify --level lo", "verify --level load"),
        ("build --gpu gfx950-d", "build --gpu gfx950-dcgpu"),
        ("inspect /dev/nul", "inspect /dev/null"),
    ],
)
def test_the_installed_completions_work_in_the_real_shell(installed, shell, typed, completed):
    if shell == "bash":
        result = type_into(["bash", "--norc"], f". {installed}/bash-completion/completions/rockpack", typed)
    elif shell == "zsh":
        setup = f"fpath+={installed}/zsh/site-functions; autoload compinit; compinit -uD"
        result = type_into(["zsh", "-f"], setup, typed)
    else:
        script = f"source {installed}/fish/vendor_completions.d/rockpack.fish; complete -C 'rockpack {typed}'"
        (offer,) = run("fish", "--no-config", "-c", script).stdout.splitlines()
        result = " ".join([*typed.split()[:-1], offer.split("\t")[0]])
    assert result == completed


def test_the_installed_man_page_renders_with_every_command_and_flag(installed):
    page = run("man", "--warnings", "-l", installed / "man/man1/rockpack.1", env={"MANWIDTH": "200"})
    assert page.stderr == "" and "EXIT STATUS" in page.stdout
    for command in commands():
        assert f"rockpack {command}" in page.stdout
        assert all(flag in page.stdout for flag in flags_of(command))


def schema(*flags):
    return json.loads(run(ROCKPACK, "schema", *flags).stdout)


def test_the_schema_accepts_every_config_in_the_docs_and_examples():
    generated = schema("--plugin", TARBALL, "--plugin", BUILD / "plugins/deb.so")
    jsonschema.Draft7Validator.check_schema(generated)
    texts = [path.read_text() for path in SOURCE.glob("examples/**/*.yaml")]
    for page in SOURCE.glob("docs/**/*.md"):
        texts += re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S)
    configs = [yaml.safe_load(text) for text in texts if re.search("^schema: 1", text, re.M)]
    assert len(configs) > 3
    for config in configs:
        jsonschema.validate(config, generated)


@pytest.mark.parametrize(
    "text, valid",
    [
        ("{version: 7.10, gpus: gfx942, x-anchors: [1]}", True),
        ("{runtime: '${RUNTIME}', options: {tarball: {folder: top}}}", True),
        ("{rules: {libraries: [{match: a, environment: {A: {value: 0}, B: b, C: [c]}}]}}", True),
        ("{rules: {libraries: [{match: a, environment: {A: {valeu: 0}}}]}}", False),
        ("{gpu: gfx942}", False),
        ("{runtime: bundel}", False),
        ("{each_gpu: 3}", False),
        ("{verify: {tests: [{name: a}]}}", False),
        ("{options: {tarball: {foldr: top}}}", False),
        ("{options: {wheel: {update_tags: perhaps}}}", False),
    ],
)
def test_the_schema_and_the_parser_agree(rockpack, tmp_path, text, valid):
    (tmp_path / "rockpack.yaml").write_text(text)
    rockpack("check", "--plugin", TARBALL, env={"RUNTIME": "system"}, status=0 if valid else 2)
    assert jsonschema.Draft7Validator(schema("--plugin", TARBALL)).is_valid(yaml.safe_load(text)) == valid


def test_typed_options_of_a_plugin_show_in_help_and_check(rockpack, tmp_path):
    built_in = rockpack("build", "--help").stdout
    assert "update_tags (boolean)" in built_in and "options.tarball" not in built_in
    assert re.search(
        r"options\.tarball.*\n  folder \(text\)", rockpack("build", "--plugin", TARBALL, "-h").stdout
    )
    (tmp_path / "rockpack.yaml").write_text(f"plugins: {TARBALL}\nformats: tarball\n")
    assert re.search(r"options\.tarball.*\n  folder \(text\)", rockpack("check").stdout)


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reference")
    run(PYTHON, SOURCE / "scripts/write-reference.py", "--program", ROCKPACK, "--output", folder)
    return folder


@pytest.mark.parametrize("page", ["commands.md", "config.md", "action.md"])
def test_the_generated_pages_are_current(reference, page):
    committed = (SOURCE / "docs/reference" / page).read_text()
    assert committed == (reference / page).read_text(), "run scripts/write-reference.py"


def test_the_generator_loses_no_flag(reference):
    sections = dict(
        re.findall(r"^## (.+)\n((?:(?!## ).*\n)*)", (reference / "commands.md").read_text(), re.M)
    )
    shared = sections.pop("Shared flags")
    assert list(sections) == commands()
    for command, text in sections.items():
        rows = re.findall(r"^\| `(?:-\w, )?(--[\w-]+)", text, re.M)
        named = re.findall(r"`(--[\w-]+)", text.partition("[Shared flags]")[2])
        assert {*rows, *named, "--verbose", "--help"} == flags_of(command), command
        assert all(f"| `{flag}" in shared for flag in named)


def test_every_switch_of_the_config_states_its_default(reference):
    defaults = re.findall(r"^\| `(\w+)` \| boolean \| (.*?) \|", (reference / "config.md").read_text(), re.M)
    assert defaults and [key for key, default in defaults if default not in ("`true`", "`false`")] == []
