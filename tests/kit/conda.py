"""Reads conda packages with conda's own tool, and makes small inputs for them."""

import json
from pathlib import Path
from typing import Any

from kit.clients import client
from kit.programs import run
from kit.wheels import compile_library, compile_program, library


def write_config(folder: Path, *packages: dict[str, Any], **settings: Any) -> Path:
    path = folder / "rockpack.yaml"
    path.write_text(json.dumps({"schema": 1, "formats": ["conda"], "packages": packages, **settings}))
    return path


def extract(package: Path, folder: Path) -> Path:
    run(client("cph"), "extract", package, "--dest", folder)
    return folder


def records(channel: Path, subdir: str = "linux-64") -> dict[str, Any]:
    found: dict[str, Any] = json.loads((channel / subdir / "repodata.json").read_text())["packages.conda"]
    return found


def write_files(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755 if text.startswith("#!") else 0o644)
    return folder


def greet_prefix(work: Path) -> Path:
    """Builds work/prefix, whose bin/greet prints 7 through lib/libgreet.so and a library in work/outside."""
    prefix = work / "prefix"
    seven = library(work / "outside", "libseven.so.1", "int seven() { return 7; }")
    source = "int seven(); int greet() { return seven(); }"
    greet = compile_library(prefix / "lib/libgreet.so.1.0", source, "-Wl,-soname,libgreet.so.1", *seven)
    (prefix / "lib/libgreet.so.1").symlink_to("libgreet.so.1.0")
    (prefix / "lib/libgreet.so").symlink_to("libgreet.so.1")
    program = '#include <cstdio>\nint greet(); int main() { printf("%d\\n", greet()); }'
    compile_program(prefix / "bin/greet", program, greet, f"-Wl,-rpath,{prefix}/lib")
    return write_files(prefix, {"include/greet.h": "int greet();\n"})
