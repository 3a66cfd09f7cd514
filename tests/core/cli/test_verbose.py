"""--verbose adds lines to stderr, and changes nothing else."""

import json
import re
import shutil

import pytest

from kit.cases import case
from kit.fault_proxy import Reply
from kit.minio import ACCESS_KEY, SECRET_KEY
from kit.programs import PYTHON, ROCKPACK, run
from kit.projects import write_config
from kit.store import SOURCE

# Each command's arguments and exit code.
COMMANDS = {
    "build": ("--verify load --no-cache", 0),
    "inspect": ("dist", 0),
    "why": ("libhelper.so.1", 0),
    "verify": ("dist --level load", 0),
    "run": ("--gpu gfx90a -- true", 0),
    "keygen": ("new", 0),
    "status": ("dist", 0),
    "publish": ("dist --key release.key --to other", 0),
    "promote": ("helper==1.0 --from channel --to other --key release.key", 0),
    "yank": ("helper==1.0 --from channel", 0),
    "pull": ("helper --from channel --trust release.pub --into checkout", 0),
    "list": ("--from channel", 0),
    "diff": ("helper==1.0 dist --from channel", 0),
    "prune": ("--from channel --keep 1", 0),
    "reindex": ("--from channel", 0),
    "matrix": ("dist", 0),
    "repair": ("helper-1.0-cp311-abi3-linux_x86_64.whl", 0),
    "show": ("helper-1.0-cp311-abi3-linux_x86_64.whl", 0),
    "lddtree": ("/bin/sh", 0),
    "elf": ("--print-needed /bin/sh", 0),
    "init": ("empty", 0),
    "check": ("", 0),
    "schema": ("", 0),
    "doctor": ("", 0),
    "cache": ("--cache-dir empty", 0),
    "completions": ("bash", 0),
    "man": ("", 0),
    "plugin new": ("mine", 0),
    "plugin test": ("absent.so", 1),
}


def verbose_lines(result):
    return re.findall(r"^verbose: (.*)", result.stderr, re.MULTILINE)


def passes(result):
    return re.findall(r"^verbose: pass (.+) took \d+\.\d{3} s$", result.stderr, re.MULTILINE)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("verbose")
    (folder / "empty").mkdir()
    shutil.copy(case("helper"), folder)
    write_config(folder, {"wheel": case("helper").name}, python=PYTHON)
    run(ROCKPACK, "keygen", "release", cwd=folder)
    run(ROCKPACK, "build", "--verify", "load", "--publish", "channel", "--key", "release.key", cwd=folder)
    return folder


@pytest.fixture
def afresh(rockpack, project, tmp_path):
    """Runs rockpack in a new copy of the project, always at the same path."""

    def afresh(*words, **options):
        shutil.rmtree(tmp_path / "project", ignore_errors=True)
        return rockpack(*words, cwd=shutil.copytree(project, tmp_path / "project"), **options)

    return afresh


def test_the_table_has_every_command():
    manual = (SOURCE / "docs/reference/commands.md").read_text()
    assert set(COMMANDS) == set(re.findall(r"^## (.+)\n\n`rockpack \1", manual, re.MULTILINE))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_takes_it_and_only_adds_lines(afresh, command):
    def without_fingerprints(text):
        varying = {"keygen": r"[0-9a-f]{64}|SHA256:\S+", "doctor": r"\(.* free\)"}
        return re.sub(varying.get(command, "^$"), "", text)

    arguments, status = COMMANDS[command]
    quiet = afresh(*command.split(), *arguments.split(), status=status)
    verbose = afresh(*command.split(), "--verbose", *arguments.split(), status=status)
    assert verbose_lines(quiet) == []
    assert without_fingerprints(verbose.stdout) == without_fingerprints(quiet.stdout)
    others = re.sub(r"^verbose: .*\n", "", verbose.stderr, flags=re.MULTILINE)
    assert without_fingerprints(others) == without_fingerprints(quiet.stderr)
    if status == 0:
        assert command in passes(verbose)


@pytest.mark.parametrize(
    "words",
    ["-v check", "--verbose check", "check -v", "-v check -v", "-v elf --print-needed /bin/sh"]
    + ["elf --print-needed /bin/sh -v", "-v plugin new mine"],
)
def test_it_goes_before_or_after_the_command(afresh, words):
    assert passes(afresh(*words.split()))


def test_after_two_dashes_it_is_an_operand(rockpack, tmp_path):
    (tmp_path / "-v").write_text("schema: 1")
    result = rockpack("check", "--", "-v")
    assert "-v is valid" in result.stdout and verbose_lines(result) == []


def test_a_builds_passes_come_in_order(afresh):
    expected = ["stage", "plan", "check", "write", "verify"]
    result = afresh("build", "-v", "--verify", "load", "--json")
    assert [name for name in passes(result) if name in expected] == expected
    assert len(json.loads(result.stdout)["artifacts"]) == 1


def test_a_failure_keeps_its_exit_code(rockpack):
    assert "check" in passes(rockpack("build", "-v", case("wrong_variant"), status=3))


def test_each_child_process_is_named(rockpack, tmp_path):
    write_config(tmp_path, verify={"tests": [{"run": "true first second"}]})
    result = rockpack("verify", "-v", case("cpu_only"), "--level", "load", "--python", PYTHON)
    running = [line for line in verbose_lines(result) if line.startswith("running ")]
    assert [line for line in running if re.match(r"running \S*python\S* ", line)]
    assert [line for line in running if re.fullmatch(r"running .* true first second", line)]


@pytest.mark.parametrize(
    ("flags", "library", "decision"),
    [
        ([], "libhelper.so.1", "bundled from {folder}/lib/libhelper.so.1"),
        (["--exclude", "libhelper*"], "libhelper.so.1", "left to the user: excluded"),
        ([], "libc.so.6", "every system has it"),
    ],
)
def test_each_library_gets_its_decision(rockpack, flags, library, decision):
    lines = verbose_lines(rockpack("build", "-v", "--dry-run", case("helper"), *flags))
    decision = decision.format(folder=case("helper").parent)
    assert f"helper: helper/_core.abi3.so needs {library}: {decision}" in lines


@pytest.mark.parametrize("source", ["variables", "credential_process"])
def test_no_secret_is_shown(rockpack, bucket, tmp_path, source):
    env = bucket.env(ROCKPACK_KEY_PASSPHRASE="correct horse")
    rockpack("keygen", "release", env=env)
    pem = env["ROCKPACK_KEY"] = (tmp_path / "release.key").read_text()
    if source == "credential_process":
        keys = {"Version": 1, "AccessKeyId": ACCESS_KEY, "SecretAccessKey": SECRET_KEY}
        (tmp_path / "keys.py").write_text(f"print({json.dumps(keys)!r})")
        process = f"{PYTHON} {tmp_path}/keys.py --token hunter2"
        (tmp_path / "config").write_text(f"[default]\ncredential_process = {process}\n")
        env |= {
            "AWS_ACCESS_KEY_ID": None,
            "AWS_SECRET_ACCESS_KEY": None,
            "AWS_CONFIG_FILE": tmp_path / "config",
        }
    result = rockpack("-v", "build", case("cpu_only"), "--python", PYTHON, "--publish", bucket.s3(), env=env)
    assert "build" in passes(result) and bucket.files()
    secrets = [SECRET_KEY, "hunter2", "correct horse", *pem.splitlines()[1:3]]
    assert [secret for secret in secrets if secret in result.stdout + result.stderr] == []


def test_no_password_of_an_address_is_shown(rockpack, proxy, trust):
    proxy.answer = lambda request: Reply(401)
    address = proxy.endpoint.replace("://", "://me:hunter2@")
    result = rockpack("-v", "pull", "a", "--from", address, "--trust", trust, env={"no_proxy": "*"}, status=1)
    assert proxy.requests and "hunter2" not in result.stdout + result.stderr
