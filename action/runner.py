"""What a step tells GitHub's runner: annotations, outputs and the summary."""

from __future__ import annotations

import os
import re


def annotate(severity: str, message: str, **properties: str) -> None:
    """Prints a workflow command, with the characters that would end one of its parts percent-encoded."""

    def escaped(text: str, special: str) -> str:
        return re.sub(f"[{special}]", lambda match: f"%{ord(match[0]):02X}", text)

    listed = ",".join(name + "=" + escaped(value, "%\r\n:,") for name, value in properties.items())
    print(f"::{severity} {listed}::" + escaped(message, "%\r\n"), flush=True)


def append_to(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8", errors="replace") as file:
        file.write(text)


def set_outputs(outputs: dict[str, str]) -> None:
    """Each value is a word or one line of JSON, so none needs GitHub's syntax for multi-line outputs."""
    append_to("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def add_summary(markdown: str) -> None:
    append_to("GITHUB_STEP_SUMMARY", markdown)
