"""Runs one mode of the action. It needs Python 3.8 and nothing outside its standard library."""

from __future__ import annotations

import json
import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from inputs import Inputs, StepError, command_line, secrets
from program import find_program
from runner import add_summary, annotate, set_outputs
from summary import FAULTS, package_of, summarize, summarize_diff, summarize_prune

if TYPE_CHECKING:
    Report = dict[str, Any]

# The `verdict` output of each mode when rockpack succeeds.
VERDICTS = {
    "build": "built",
    "matrix": "planned",
    "verify": "passed",
    "publish": "released",
    "diff": "compared",
    "prune": "pruned",
}
# The exit codes that have a verdict of their own. Any other but 0 is "failed".
VERDICTS_BY_STATUS = {4: "not_run", 5: "held"}


def run_rockpack(command: list[str], variables: dict[str, str]) -> tuple[int, Report]:
    """Runs rockpack, and returns its exit code and its JSON report.

    Its progress goes straight to the job's log. If the job is cancelled, the signal is passed on so that
    rockpack can clean up.
    """
    with subprocess.Popen(command, env={**os.environ, **variables}, stdout=subprocess.PIPE) as child:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: child.send_signal(received))
        output = child.communicate()[0]
    if child.returncode < 0:
        raise StepError(f"rockpack was killed by {signal.Signals(-child.returncode).name}")
    return child.returncode, json.loads(output or "{}")


def gate_report(program: Path, inputs: Inputs) -> Report:
    """What the gate says of the packages that this step built or verified."""
    if inputs.mode in ("diff", "prune"):
        return {}
    config = [f"--config={inputs.text('config')}"] if inputs.text("config") else []
    command = [str(program), "status", "--json", *config, *inputs.plugin_flags(), "--", str(inputs.dist)]
    report = json.loads(subprocess.run(command, capture_output=True).stdout or "{}")
    # A matrix job may have downloaded only the records. The gate would then call every package missing.
    if inputs.mode == "matrix" and not any(
        (inputs.dist / each["file"]).exists() for each in report.get("packages", [])
    ):
        return {}
    chosen = inputs.files()
    return {
        key: [item for item in report.get(key, []) if not chosen or item["file"] in chosen]
        for key in ("packages", "rows")
    }


def annotate_diagnostics(report: Report) -> None:
    for severity in ("error", "warning"):
        for diagnostic in report.get(severity + "s", []):
            place = re.search(r"--> (?P<file>.*):(?P<line>\d+):(?P<col>\d+)", diagnostic.get("excerpt", ""))
            lines = [diagnostic["message"], *diagnostic.get("notes", []), diagnostic.get("help", "")]
            annotate(
                severity, "\n".join(lines).strip(), title="rockpack", **(place.groupdict() if place else {})
            )


def run_step(inputs: Inputs) -> int:
    scratch = Path(os.environ["RUNNER_TEMP"])
    cache = scratch / "rockpack-cache"
    cache.mkdir(exist_ok=True)  # The step that saves it warns if it is absent.
    words, variables = command_line(inputs, cache), secrets(inputs)
    program = find_program(inputs, scratch)
    inputs.refuse_unread()

    status, report = run_rockpack([str(program), *words], variables)
    verdict = VERDICTS[inputs.mode] if status == 0 else VERDICTS_BY_STATUS.get(status, "failed")
    gate = report if inputs.mode == "publish" else gate_report(program, inputs)
    rows = gate.get("rows", [])

    annotate_diagnostics(report)
    for row in rows:
        title = f"{package_of(row)} on {row['gpu']}"
        if row["verdict"] in FAULTS:
            annotate("error", row["reason"], title=title)
        elif not row["released"] and verdict in ("held", "not_run"):
            annotate("warning", row["reason"], title=title)

    digests = {
        str(inputs.dist / package["file"]): package["sha256"]
        for package in gate.get("packages", [])
        if (package["released"] if inputs.mode == "publish" else (inputs.dist / package["file"]).is_file())
    }
    set_outputs(
        {
            "verdict": verdict,
            "files": json.dumps(list(digests)),
            "digests": json.dumps(digests),
            # GitHub refuses a matrix of no jobs, so this is empty then, and a workflow can test for that.
            "matrix": json.dumps(report) if report.get("include") else "",
        }
    )
    add_summary(
        summarize(inputs.mode, verdict, rows, [error["message"] for error in report.get("errors", [])])
    )
    if status == 0 and inputs.mode in ("diff", "prune"):
        add_summary(summarize_diff(report) if inputs.mode == "diff" else summarize_prune(report))
    return status


def main() -> int:
    inputs = Inputs()
    try:
        return run_step(inputs)
    except (StepError, OSError, zipfile.BadZipFile) as error:
        annotate("error", str(error), title="rockpack")
        set_outputs({"verdict": "failed", "files": "[]", "digests": "{}", "matrix": ""})
        add_summary(summarize(inputs.mode, "failed", [], [str(error)]))
        return 1


if __name__ == "__main__":
    sys.exit(main())
