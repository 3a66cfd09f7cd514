"""What a test takes from the environment is stored nowhere, and its output is not published."""

import json

import pytest

from kit.programs import only
from kit.releases import statement_of
from kit.verifying import plain_wheel, stored_evidence, write_config

TOKEN = "made-up-7f3a9c"
SECRETS = {"HUB_TOKEN": TOKEN, "PEM": "first-made-up-line\nsecond-made-up-line"}
SHOWS_THEM = 'echo "given $1 and $KEY"; echo other-output >&2; test -e passes'


def all_that_is_stored(folder):
    """Every file, and what each signature holds in base64."""
    text = ""
    for path in folder.rglob("*"):
        if path.is_file() and path.name != "rockpack.yaml":
            text += path.read_text(errors="replace")
        if path.name.endswith(".sigstore.json"):
            text += json.dumps(statement_of(path.read_bytes()))
    return text


@pytest.mark.parametrize("name", [{}, {"name": "login ${HUB_TOKEN}"}], ids=["no name", "a name"])
def test_no_value_is_stored_whether_the_test_passes_or_fails(rockpack, publish, tmp_path, name):
    test = {"run": ["sh", "-c", SHOWS_THEM, "sh", "--token=${HUB_TOKEN}"], "env": {"KEY": "${PEM}"}, **name}
    write_config(tmp_path, verify={"tests": [test]})
    (tmp_path / "passes").touch()
    said = rockpack("build", plain_wheel(tmp_path / "in"), "--verbose", env=SECRETS).stderr
    publish("dist", env=SECRETS)

    (tmp_path / "passes").unlink()
    said += rockpack("verify", "dist", "--junit", "checks.xml", "--verbose", env=SECRETS, status=3).stderr
    publish("dist", env=SECRETS, status=5)
    (tmp_path / "passes").touch()
    rockpack("verify", "dist", env=SECRETS)
    publish("dist", "--to", "second", "--supersede", "none=a flake", env=SECRETS)
    rockpack("inspect", "dist", "--html", "report.html", env=SECRETS)

    assert "given --token=${HUB_TOKEN} and ${PEM}" in (tmp_path / "checks.xml").read_text()
    assert only(tmp_path, "channel/simple/pure/*.failure.sigstore.json")
    assert "made-up" not in said + all_that_is_stored(tmp_path)
    for channel in ["channel", "second"]:
        published = all_that_is_stored(tmp_path / channel)
        assert "exited with status 1" in published and "| other-output" not in published


def test_nor_if_the_command_does_not_start(rockpack, tmp_path):
    write_config(tmp_path, verify={"tests": [{"run": "./${HUB_TOKEN}"}]})
    said = rockpack("build", plain_wheel(tmp_path / "in"), env=SECRETS, status=3).stderr
    assert "did not start" in said and TOKEN not in said + all_that_is_stored(tmp_path)


def test_a_name_that_an_earlier_release_filled_in_is_not_signed(rockpack, publish, tmp_path):
    write_config(tmp_path, verify={"tests": [{"run": "true ${HUB_TOKEN}"}]})
    rockpack("build", plain_wheel(tmp_path / "in"), env=SECRETS)
    for path in tmp_path.glob("dist/*/*.json"):
        path.write_text(path.read_text().replace("${HUB_TOKEN}", TOKEN))
    assert TOKEN in json.dumps(stored_evidence(tmp_path / "dist"))
    publish("dist", env=SECRETS)
    assert TOKEN not in all_that_is_stored(tmp_path / "channel")


def test_nor_by_a_job_with_no_config(rockpack, publish, tmp_path):
    write_config(tmp_path, verify={"tests": [{"run": "true ${HUB_TOKEN}"}]})
    rockpack("build", plain_wheel(tmp_path / "in"), env=SECRETS)
    (tmp_path / "rockpack.yaml").unlink()
    for path in tmp_path.glob("dist/*/*.json"):
        stored = json.loads(path.read_text().replace("${HUB_TOKEN}", TOKEN))
        path.write_text(json.dumps({key: value for key, value in stored.items() if key != "terms"}))
    publish("dist")
    published = all_that_is_stored(tmp_path / "channel")
    assert "test: true..." in published and TOKEN not in published


def test_a_failure_is_made_good_by_the_same_test_under_a_new_name(rockpack, tmp_path):
    write_config(tmp_path, verify={"tests": [{"name": "old", "run": "test -e passes"}]})
    rockpack("build", plain_wheel(tmp_path / "in"), status=3)
    (tmp_path / "passes").touch()
    write_config(tmp_path, verify={"tests": [{"name": "new", "run": "test -e passes"}]})
    assert "moved back out of broken/" in rockpack("verify", "dist").stderr


def test_escaped_values_and_the_launchers_are_not_stored(rockpack, tmp_path):
    code = "import os; assert 0, (os.environ['WORD'], os.environ['LICENSE'])"
    test = {"run": ["python", "-c", code], "env": {"WORD": "${WORD}"}}
    write_config(tmp_path, verify={"tests": [test], "launcher": "env LICENSE=${HUB_TOKEN}"})
    rockpack("build", plain_wheel(tmp_path / "in"), env=SECRETS | {"WORD": "a\\b'made-up"}, status=3)
    stored = all_that_is_stored(tmp_path / "dist")
    assert "AssertionError" in stored and "made-up" not in stored


def test_only_the_jobs_that_run_a_test_need_its_variables(rockpack, publish, tmp_path):
    test = {"run": ["true", "${HUB_TOKEN}"], "env": {"KEY": "${PEM}"}}
    write_config(tmp_path, verify={"tests": [test]})
    rockpack("build", plain_wheel(tmp_path / "in"), env=SECRETS)
    assert "HUB_TOKEN is not set" in rockpack("verify", "dist", status=2).stderr
    rockpack("matrix", "dist")
    publish("dist")
