"""The manual's commands are run, and the output that it shows is compared with theirs.

| Block | Is |
|---|---|
| `sh` | Run by bash in the page's folder. It has to succeed, unless it ends with the comment `# exits N` |
| `text`, directly after an `sh` block | Lines that the block prints, in that order. `…` stands for any text |
| `yaml`, with `# NAME.yaml` as its first line | Written to that file |
| `console` | Not run, since it needs a GPU or a service. Its flags are checked against the help |
"""

import re
import shlex
import shutil

import pytest

from kit.clients import client, pip_install
from kit.minio import running_minio
from kit.programs import ROCKPACK, only, run
from kit.store import BUILD, SOURCE
from kit.wheels import KERNEL, compile_library, compile_module, write_wheel

MANUAL = [SOURCE / "README.md", *sorted(SOURCE.glob("docs/**/*.md"))]
ALL_PAGES = sorted(
    page
    for page in {*SOURCE.glob("*.md"), *MANUAL, *SOURCE.glob("*/README.md"), *SOURCE.glob("*/*/README.md")}
    if page.relative_to(SOURCE).parts[0] not in ("build", ".pytest_cache")
)
GENERATED = [SOURCE / f"docs/reference/{name}.md" for name in ["action", "commands", "config"]]
BLOCK = re.compile(r"^```(\w+)\n(.*?)^```\n(?:\n```text\n(.*?)^```\n)?", re.MULTILINE | re.DOTALL)


def blocks(page, language):
    return [text for kind, text, _ in BLOCK.findall(page.read_text()) if kind == language]


def for_each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(SOURCE)))


def pages_with(language):
    return for_each([page for page in MANUAL if blocks(page, language)])


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """A prefix with rockpack in it, and the example's wheel."""
    prefix = tmp_path_factory.mktemp("manual")
    run("cmake", "--install", BUILD, "--prefix", prefix)
    for program in ["uv", "cosign"]:
        (prefix / "bin" / program).symlink_to(client(program))
    run(SOURCE / "examples/hello_hip/build.sh", prefix / "wheels")
    return prefix


def make_torch_and_extension(folder):
    """A made-up torch that bundles the real HIP, and an extension that uses both its C++ ABI and that HIP."""
    work, gpus = folder / "made", ["gfx90a", "gfx1030"]
    work.mkdir()
    source = KERNEL + "namespace at { int ones(long) { return 1; } }"
    library = compile_library(work / "libtorch_hip.so", source, "-Wl,-soname,libtorch_hip.so", gpus=gpus)
    files = {
        "torch/lib/libtorch_hip.so": library.read_bytes(),
        "torch/__init__.py": b"import ctypes\nctypes.CDLL(__path__[0] + '/lib/libtorch_hip.so')\n",
    }
    torch = write_wheel(work, "torch", None, files, "2.14.1+rocm5.2", "py3-none-linux_x86_64")
    run(ROCKPACK, "repair", torch, "-w", folder / "torch-wheels")
    pip_install(folder / "build-env", only(folder, "torch-wheels/*.whl"))
    source = """#include <hip/hip_runtime.h>
        namespace at { int ones(long); }
        __global__ void nothing() {}
        int launch() { nothing<<<1, 1>>>(); if (hipGetLastError()) abort(); return at::ones(1); }"""
    module = compile_module(work, source, "launch()", f"-L{work}", "-ltorch_hip", gpus=gpus)
    init = {"myext/__init__.py": b"import torch\nfrom ._core import probe\n"}
    write_wheel(folder / "wheels", "myext", module, init, metadata="Requires-Dist: torch\n")


@pytest.fixture
def variables(page, installed, tmp_path, tmp_path_factory):
    """Gives the page's folder what the page says that its reader has, and yields the reader's environment."""
    shutil.copytree(installed / "wheels", tmp_path / "wheels")
    common = {"PATH": f"{installed}/bin:/usr/bin:/bin", "UV_OFFLINE": 1}
    if page.name == "program.md":
        run(SOURCE / "examples/hello_program/build.sh", tmp_path / "install")
    if page.name == "pytorch-extension.md":
        make_torch_and_extension(tmp_path)
    if page.name != "nightlies.md":
        yield common
        return
    with running_minio(tmp_path / "server") as server:
        server.must("PUT", "example-bucket")
        yield common | server.env


def first_missing_line(shown, printed):
    """Columns are as wide as their widest cell, so runs of spaces count as one."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for wanted in filter(None, (" ".join(line.split()) for line in shown.splitlines())):
        pattern = ".*".join(map(re.escape, wanted.split("…")))
        if not any(re.fullmatch(pattern, line) for line in lines):
            return wanted
    return None


def test_shown_output_has_to_be_printed_in_its_order():
    assert first_missing_line("a … c\nd", "x\na b  c\ny\nd\n") is None
    assert first_missing_line("d\na", "a\nd\n") == "a"
    assert first_missing_line("a", "a b\n") == "a"


@pytest.mark.unsanitized
@pages_with("sh")
def test_the_commands_run_and_print_what_is_shown(page, variables, tmp_path):
    for kind, text, shown in BLOCK.findall(page.read_text()):
        if kind == "yaml" and (named := re.match(r"# (\S+\.yaml)\n", text)):
            (tmp_path / named[1]).write_text(text)
        if kind == "sh":
            status = int(exits[1]) if (exits := re.search(r"# exits (\d)$", text)) else 0
            printed = run(
                "bash", "-euc", f"exec 2>&1\n{text}", cwd=tmp_path, env=variables, status=status
            ).stdout
            print(f"$ {text}{printed}")
            assert first_missing_line(shown, printed) is None


@pages_with("console")
def test_the_other_commands_use_real_flags(page, rockpack):
    text = "\n".join(blocks(page, "console")).replace("\\\n", " ")
    for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ )*rockpack (?!\d)(.*)", text, re.MULTILINE):
        words = shlex.split(line, comments=True)
        command = words[:2] if words[0] == "plugin" else words[:1]
        known = re.findall(r"-[-\w]+", rockpack(*command, "--help").stdout)
        own_words = words[: next((i for i, word in enumerate(words) if word in ("|", "&&", "--")), None)]
        for flag in [word.split("=")[0] for word in own_words if re.match(r"--?[a-zA-Z][-\w]*(=|$)", word)]:
            assert flag in known, line


@pages_with("yaml")
def test_the_configs_have_only_real_keys(page, tmp_path):
    for config in blocks(page, "yaml"):
        if not re.search("^schema: 1", config, re.MULTILINE):
            continue
        (tmp_path / "rockpack.yaml").write_text(config)
        variables = dict.fromkeys(re.findall(r"\$\{(\w+)", config), "a1")
        errors = run(ROCKPACK, "check", cwd=tmp_path, env=variables, status=(0, 1, 2)).stderr
        # Only a mistake in the text has a caret; the files that it names are not here.
        assert "^" not in errors, errors


def anchors_of(page):
    headings = re.findall("^#+ (.*)", BLOCK.sub("", page.read_text()), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@for_each(ALL_PAGES)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", page.read_text())):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"


def test_the_readme_leads_to_every_page():
    linked = re.findall(r"\]\((docs/[^)#]*)", (SOURCE / "README.md").read_text())
    assert set(MANUAL[1:]) <= {SOURCE / path for path in linked}


def test_the_written_pages_stay_short():
    assert sum(len(page.read_text().split()) for page in MANUAL if page not in GENERATED) <= 18_000
