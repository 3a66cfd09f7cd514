"""What the manual shows is run. What needs a GPU or a bucket is at least checked against the help."""

import re
import shlex
import shutil

import pytest

from kit.clients import client
from kit.programs import ROCKPACK, run
from kit.store import BUILD, SOURCE

PAGES = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A prefix with rockpack in it, and the example's wheel."""
    prefix = tmp_path_factory.mktemp("manual")
    run("cmake", "--install", BUILD, "--prefix", prefix)
    for program in ["uv", "cosign"]:
        (prefix / "bin" / program).symlink_to(client(program))
    run(SOURCE / "examples/hello_hip/build.sh", prefix / "wheels")
    return prefix


@pytest.mark.unsanitized
@pages_with("sh")
def test_the_commands_run(page, installed, tmp_path):
    shutil.copytree(installed / "wheels", tmp_path / "wheels")
    variables = {"PATH": f"{installed}/bin:/usr/bin:/bin", "ROCKPACK_SOURCE": SOURCE, "UV_OFFLINE": 1}
    run("bash", "-euxc", "\n".join(blocks(page, "sh")), cwd=tmp_path, env=variables)


@pages_with("console")
def test_the_other_commands_use_real_flags(page, rockpack):
    text = "\n".join(blocks(page, "console")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ )*rockpack (?!\d)(.*)", text, re.MULTILINE):
        words = shlex.split(line, comments=True)
        command = words[:2] if words[0] == "plugin" else words[:1]
        known = re.findall(r"-[-\w]+", rockpack(*command, "--help").stdout)
        own_words = words[: next((i for i, word in enumerate(words) if word in "|&&"), None)]
        for flag in [word.split("=")[0] for word in own_words if re.match(r"--?[a-zA-Z][-\w]*(=|$)", word)]:
            assert flag in known, line


@pages_with("yaml")
def test_the_configs_have_only_real_keys(page, tmp_path):
    for config in blocks(page, "yaml"):
        if not config.startswith("schema: 1"):
            continue
        (tmp_path / "rockpack.yaml").write_text(config)
        variables = dict.fromkeys(re.findall(r"\$\{(\w+)", config), "a1")
        errors = run(ROCKPACK, "check", cwd=tmp_path, env=variables, status=(0, 1, 2)).stderr
        # Only a mistake in the text has a caret; the files that it names are not here.
        assert "^" not in errors, errors


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text()):
        assert (page.parent / target).exists(), target
