"""Configs, plans and installed neighbours for tests that run `rockpack build`."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from kit.programs import ROCKPACK, only, run


def write_config(folder: Path, *packages: Mapping[str, object], **keys: object) -> Path:
    """JSON is YAML too."""
    path = folder / "rockpack.yaml"
    config = {"schema": 1, "version": "1.0", **keys, **({"packages": packages} if packages else {})}
    path.write_text(json.dumps(config, default=str, indent=1, ensure_ascii=False))
    return path


def plans(*arguments: object, **options: Any) -> list[dict[str, Any]]:
    """What `build --dry-run` would make."""
    report = json.loads(run(ROCKPACK, "build", "--dry-run", "--json", *arguments, **options).stdout)
    return list(report["plans"])


def planned_paths(*arguments: object, **options: Any) -> list[str]:
    (plan,) = plans(*arguments, **options)
    return [file["path"] for file in plan["files"]]


def bundled(paths: list[str]) -> list[str]:
    """The paths in a wheel's folder of bundled files, without the hashes in their names."""
    inside = [path.split(".libs/", 1)[1] for path in paths if ".libs/" in path]
    return sorted(re.sub(r"-[0-9a-f]{8}\.", ".", path) for path in inside)


def record_of(dist: Path, pattern: str = "*") -> dict[str, Any]:
    return dict(json.loads(only(dist / "manifest", pattern).read_text()))


def errors_in(said: str) -> list[str]:
    """The first line of each error."""
    return re.findall("^error: (.*)", said, re.MULTILINE)
