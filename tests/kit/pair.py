"""A project of two packages, which is quick to build and to verify on the mock NVIDIA driver.

`app` links the library of `work`, and its bytes stay the same when that library changes.
"""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path
from subprocess import CompletedProcess
from typing import Any

from kit.programs import PYTHON, ROCKPACK, run
from kit.store import made_once
from kit.verifying import on_mock_cuda, write_config
from kit.wheels import compile_module, library, write_wheel

GPU = "sm_90"
RIGHT, WRONG = 42, -1
ANSWERS = f"python -c 'import app; assert app.probe() == {RIGHT}'"
TEST = {"name": "answer", "run": ANSWERS, "needs": "gpu", "packages": "app"}
CHANNELS = {name: {"url": name, "accept_emulated": True} for name in ["staging", "release"]}


def _compile(folder: Path) -> None:
    for answer in [WRONG, RIGHT]:
        flags = library(folder / f"{answer}/lib", "libwork.so.1", f"int work() {{ return {answer}; }}")
    (folder / "module").write_bytes(compile_module(folder, "int work();", "work()", flags[0]))


@dataclass
class Pair:
    folder: Path
    key: Path

    def rockpack(self, *words: object, **options: Any) -> CompletedProcess[str]:
        return run(ROCKPACK, *words, cwd=self.folder, **options)

    def configure(self, *tests: dict[str, Any], **more: object) -> None:
        packages = [
            {"name": "work", "files": {"prefix/": "."}},
            {"wheel": "in/app-*.whl", "runtime": "depend"},
        ]
        keys = {"version": "1.0", "gpus": [GPU], "packages": packages, "verify": {"tests": tests}}
        write_config(self.folder, **(keys | more), channels=CHANNELS)

    def lose_config(self) -> None:
        """Leaves the channels alone, as a job that only publishes may have them."""
        write_config(self.folder, channels=CHANNELS)

    def build(self, answer: int = RIGHT, note: str = "", metadata: str = "") -> CompletedProcess[str]:
        compiled = made_once("inputs/pair", _compile)
        shutil.copytree(compiled / str(answer), self.folder / "prefix", dirs_exist_ok=True)
        write_wheel(
            self.folder / "in",
            "app",
            (compiled / "module").read_bytes(),
            {"app/NOTE": note.encode()},
            metadata=metadata,
        )
        return self.rockpack("build", "--python", PYTHON, "--verify", "static")

    def verify(
        self, target: object = "dist", *, computes: bool = True, **options: Any
    ) -> CompletedProcess[str]:
        """The GPU's own check fails unless it `computes`."""
        launcher = on_mock_cuda(*(["MOCK_COMPUTES=1"] if computes else []))
        return self.rockpack(
            "verify", target, "--gpu", GPU, "--python", PYTHON, *launcher, "--json", **options
        )

    def rows(self, *words: object, dist: str = "dist") -> dict[str, Any]:
        """What `status` says, by package."""
        result = self.rockpack("status", dist, "--to", "staging", "--json", *words, status=(0, 5))
        return {row["name"]: row for row in json.loads(result.stdout)["rows"]}

    def publish(self, *words: object, to: str = "staging", **options: Any) -> CompletedProcess[str]:
        return self.rockpack("publish", "dist", "--to", to, "--key", self.key, *words, **options)

    def promote(self, *words: object, **options: Any) -> CompletedProcess[str]:
        places = ["--from", "staging", "--to", "release", "--key", self.key]
        return self.rockpack("promote", "1.0", *places, *words, **options)

    def live(self, channel: str = "staging") -> dict[str, Path]:
        return {path.name.split("-")[0]: path for path in (self.folder / channel).rglob("*.whl")}
