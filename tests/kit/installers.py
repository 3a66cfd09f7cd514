"""What pull, uv and pip would install from a channel in a folder, without installing it."""

import json
import re
from pathlib import Path

from kit.clients import client, environment
from kit.programs import PYTHON, ROCKPACK, run
from kit.wheels import write_wheel

# The version of each package, or None if nothing can be installed.
Answer = dict[str, str] | None


def _name(text: str) -> str:
    return text.lower().replace("_", "-")


def newer_python() -> Path:
    """Python 3.12, which has a recent pip."""
    return environment("clients") / "bin/python"


def by_pull(channel: Path, trust: Path, wanted: str, *flags: object, python: Path = PYTHON) -> Answer:
    words = ["--from", channel, "--trust", trust, "--python", python, "--env", channel.with_name("no-env")]
    result = run(
        ROCKPACK, "pull", wanted, *words, *flags, "--dry-run", "--json", status=(0, 1), cwd=channel.parent
    )
    if result.returncode != 0:
        assert re.search("has no (build of|package)", result.stderr), result.stderr
        return None
    return {_name(each["name"]): each["version"] for each in json.loads(result.stdout)["packages"]}


def by_uv(
    channel: Path, *wanted: str, python: Path = PYTHON, flags: tuple[str, ...] = ("--prerelease=allow",)
) -> Answer:
    words = ["--no-config", "--no-cache", "--python", python, "--target", channel.with_name("no-target")]
    index = ["--index-url", (channel / "simple").as_uri()]
    result = run(client("uv"), "pip", "install", "--dry-run", *words, *index, *flags, *wanted, status=(0, 1))
    if result.returncode != 0:
        assert "No solution" in result.stderr, result.stderr
        return None
    return dict(re.findall(r"^ \+ (\S+)==(\S+)", result.stderr, re.MULTILINE))


def by_pip(channel: Path, *wanted: str) -> Answer:
    """With newer_python()."""
    words = [
        "--dry-run",
        "--ignore-installed",
        "--pre",
        "-q",
        "--no-cache-dir",
        "--disable-pip-version-check",
    ]
    index = ["--index-url", (channel / "simple").as_uri()]
    pip = [newer_python(), "-m", "pip", "--isolated", "install"]
    result = run(*pip, *words, "--report", "-", *index, *wanted, status=(0, 1))
    if result.returncode != 0:
        assert re.search("No matching distribution|ResolutionImpossible", result.stderr), result.stderr
        return None
    found = [each["metadata"] for each in json.loads(result.stdout)["install"]]
    return {_name(each["name"]): each["version"] for each in found}


def build_pure(
    dist: Path,
    name: str,
    version: str,
    *requirements: str,
    tags: tuple[str, ...] = ("py3-none-any",),
    metadata: str = "",
) -> Path:
    """A dist of wheels with no code, one for each tag. A channel has to be content with the static level."""
    lines = metadata + "".join(f"Requires-Dist: {each}\n" for each in requirements)
    lines += "".join(f"Provides-Extra: {each}\n" for each in set(re.findall(r"extra == '(.+)'", lines)))
    inputs = dist.with_name(dist.name + "-inputs")
    wheels = [write_wheel(inputs, name, None, version=version, tag=tag, metadata=lines) for tag in tags]
    run(ROCKPACK, "build", *wheels, "-o", dist, "--verify", "static", cwd=inputs)
    return dist
