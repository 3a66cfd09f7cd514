"""The step's inputs, and the rockpack command line that they stand for.

Inputs arrive only as INPUT_* environment variables and never pass through a shell, so no value can inject a
command.
"""

from __future__ import annotations

import glob
import json
import os
import re
from pathlib import Path

COMMON = {"config": "--config"}
CHECKING = {"gpus": "--gpu", "python": "--python", "timeout": "--timeout"}
# For each mode, the inputs that are passed on unchanged as the value of one flag.
FLAGS = {
    "build": {
        **COMMON,
        **CHECKING,
        "level": "--verify",
        "formats": "--format",
        "runtime": "--runtime",
        "rocm": "--rocm",
    },
    "matrix": COMMON,
    "verify": {**COMMON, **CHECKING, "launcher": "--launcher", "baseline": "--baseline"},
    "publish": {**COMMON, "to": "--to"},
    "diff": {**COMMON, "from": "--from"},
    "prune": {**COMMON, "from": "--from", "keep": "--keep", "older-than": "--older-than"},
}


class StepError(Exception):
    """A fault in the step's own set-up, before rockpack runs."""


class Inputs:
    """Takes the inputs out of the environment, so that no child sees a secret that is not its own."""

    def __init__(self) -> None:
        self.values = {
            name[len("INPUT_") :].lower().replace("_", "-"): os.environ.pop(name).strip()
            for name in list(os.environ)
            if name.startswith("INPUT_")
        }
        self.unread = {name for name, value in self.values.items() if value}
        self.mode = self.text("mode")
        self.dist = Path(self.text("dist") or "dist")

    def text(self, name: str) -> str:
        self.unread.discard(name)
        return self.values.get(name, "")

    def lines(self, name: str) -> list[str]:
        return [line.strip() for line in self.text(name).splitlines() if line.strip()]

    def boolean(self, name: str) -> bool:
        value = self.text(name).lower()
        if value not in ("", "true", "false"):
            raise StepError(f"the input {name} must be true or false, not '{value}'")
        return value == "true"

    def paths(self, name: str) -> list[str]:
        """Expands an input that has a path or a glob on each line. Every line must match a file."""
        paths = []
        for pattern in self.lines(name):
            matches = [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern))
            if not matches:
                raise StepError(f"the input {name} names '{pattern}', which matches no file")
            paths += matches
        return paths

    def files(self) -> list[str]:
        try:
            files = json.loads(self.text("files") or "[]")
        except ValueError:
            files = None
        if not isinstance(files, list) or not all(isinstance(file, str) for file in files):
            raise StepError("the input files must be a JSON list of paths: pass toJSON(matrix.files)")
        return files

    def has_key_address(self) -> bool:
        """Whether `key` is an address, such as that of a key in a KMS.

        Otherwise it is the private key's text, which must stay off the command line.
        """
        return bool(re.match(r"\w+://|pkcs11:", self.text("key")))

    def plugin_flags(self) -> list[str]:
        return [f"--plugin={file}" for file in self.paths("plugins")]

    def refuse_unread(self) -> None:
        """An input that is set but was never read is for another mode, and must not be silently ignored."""
        if self.unread:
            raise StepError(f"mode {self.mode} does not take these inputs: {', '.join(sorted(self.unread))}")


def command_line(inputs: Inputs, cache: Path) -> list[str]:
    """Values are joined to their flags and operands follow `--`, so that no input can become a flag."""
    if inputs.mode not in FLAGS:
        raise StepError(f"the input mode must be one of {', '.join(FLAGS)}, not '{inputs.mode}'")
    flags = [f"{flag}={inputs.text(name)}" for name, flag in FLAGS[inputs.mode].items() if inputs.text(name)]
    operands = [str(inputs.dist)]
    cached = inputs.boolean("cache")
    if inputs.mode == "build":
        flags.append(f"--output={inputs.dist}")
        flags.append(f"--cache-dir={cache}" if cached else "--no-cache")
        flags += [f"--{name}" for name in ("split-gpus", "each-gpu") if inputs.boolean(name)]
        operands = inputs.paths("wheels")
    elif inputs.mode == "verify":
        flags.append(f"--level={inputs.text('level') or 'gpu'}")
        operands = [str(inputs.dist / file) for file in inputs.files()] or operands
    elif inputs.mode == "publish":
        flags += [f"--{name}={line}" for name in ("waive", "supersede") for line in inputs.lines(name)]
        flags += ["--dry-run"] if inputs.boolean("dry-run") else []
        flags += [f"--key={inputs.text('key')}"] if inputs.has_key_address() else []
    elif inputs.mode == "diff":
        operands.insert(0, inputs.text("old") or "previous")
    elif inputs.mode == "prune":
        flags += [f"--{name}" for name in ("dry-run", "include-final") if inputs.boolean(name)]
        operands = []
    return [inputs.mode, "--json", *flags, *inputs.plugin_flags(), "--", *operands]


def secrets(inputs: Inputs) -> dict[str, str]:
    """The environment variables from which rockpack takes the signing key."""
    names = {"key": "ROCKPACK_KEY", "key-passphrase": "ROCKPACK_KEY_PASSPHRASE"}
    if inputs.mode != "publish":
        return {}
    if inputs.has_key_address():
        del names["key"]
    return {variable: inputs.text(name) for name, variable in names.items() if inputs.text(name)}
