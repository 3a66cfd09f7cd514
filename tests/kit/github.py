"""Runs the steps of action.yml as GitHub's runner does, with the cache service replaced by a folder."""

import json
import re
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import yaml

from kit.programs import ROCKPACK, run
from kit.store import SOURCE

ACTION = yaml.safe_load((SOURCE / "action.yml").read_text())
COMMAND = re.compile(r"\s*::(?P<name>[^ :]*) ?(?P<properties>.*?)::(?P<message>.*)")


@dataclass
class StepResult:
    status: int = 0
    log: str = ""
    summary: str = ""
    outputs: dict[str, str] = field(default_factory=dict)
    restored_cache: bool = False

    @property
    def commands(self) -> list[tuple[str, str, str]]:
        """The workflow commands that the runner would obey: name, properties and message."""
        found = [COMMAND.match(line) for line in re.split(r"[\r\n]", self.log)]
        return [(m["name"], unquote(m["properties"]), unquote(m["message"])) for m in found if m]

    def json(self, output: str) -> Any:
        return json.loads(self.outputs[output])


def expand(text: str, context: Mapping[str, str]) -> str:
    return re.sub(r"\$\{\{ (\S+) \}\}", lambda match: context[match[1]], text)


def holds(condition: str, context: Mapping[str, str]) -> bool:
    comparisons = [part.split() for part in condition.split(" && ") if part]
    return all((context[name] == value.strip("'")) == (sign == "==") for name, sign, value in comparisons)


def use_cache(step: Mapping[str, Any], context: dict[str, str], service: Path, result: StepResult) -> None:
    settings = {name: expand(value, context) for name, value in step["with"].items()}
    if step["uses"].startswith("actions/cache/save@"):
        shutil.copytree(settings["path"], service / settings["key"])
        return
    context[f"steps.{step['id']}.outputs.cache-hit"] = json.dumps((service / settings["key"]).exists())
    for saved in sorted(service.glob(settings["restore-keys"] + "*"))[-1:]:
        shutil.copytree(saved, settings["path"])
        result.restored_cache = True


def run_action(
    workspace: Path, inputs: Mapping[str, object], env: Mapping[str, object] | None = None
) -> StepResult:
    """One job. Its scratch folder is new, and the cache service is shared by the workspace's neighbours."""
    assert set(inputs) <= set(ACTION["inputs"])
    scratch = Path(tempfile.mkdtemp(prefix="runner-", dir=workspace.parent))
    given = {"rockpack": ROCKPACK, **inputs}
    context = {"runner.temp": str(scratch), "runner.arch": "X64"}
    for name, declared in ACTION["inputs"].items():
        context[f"inputs.{name}"] = str(given.get(name, declared.get("default", "")))
    output, summary = scratch / "output", scratch / "summary"
    variables = {
        "GITHUB_ACTIONS": "true",
        "GITHUB_ACTION_PATH": SOURCE,
        "GITHUB_WORKSPACE": workspace,
        "GITHUB_OUTPUT": output,
        "GITHUB_STEP_SUMMARY": summary,
        "RUNNER_TEMP": scratch,
        **(env or {}),
    }

    result = StepResult()
    for step in ACTION["runs"]["steps"]:
        if result.status != 0 or not holds(step.get("if", ""), context):
            continue
        if "uses" in step:
            use_cache(step, context, workspace.parent / "cache-service", result)
            continue
        step_env = variables | {name: expand(value, context) for name, value in step.get("env", {}).items()}
        script = expand(step["run"], context)
        ended = run(step["shell"], "-eo", "pipefail", "-c", script, cwd=workspace, env=step_env, status=None)
        result.status, result.log = ended.returncode, result.log + ended.stdout + ended.stderr
        assert output.exists(), result.log
        for line in output.read_text().splitlines():
            name, _, value = line.partition("=")
            context[f"steps.{step['id']}.outputs.{name}"] = value
    result.outputs = {name: expand(spec["value"], context) for name, spec in ACTION["outputs"].items()}
    result.summary = summary.read_text()
    return result
