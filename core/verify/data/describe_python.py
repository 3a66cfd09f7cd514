"""Prints facts about this interpreter, and where the distributions named as arguments lie."""

from __future__ import annotations

import json
import os
import re
import sys
import sysconfig


def locate(names: list[str]) -> dict[str, list[str]]:
    """The top-level files and folders of the installed `names`, and of all that they need."""
    from importlib import metadata

    found: dict[str, list[str]] = {}
    while names:
        name = re.sub(r"[-_.]+", "-", names.pop()).lower()
        if name in found:
            continue
        try:
            distribution = metadata.distribution(name)
        except metadata.PackageNotFoundError:
            continue
        tops = {file.parts[0] for file in distribution.files or []}
        # Debian's packages list no files.
        for module in (distribution.read_text("top_level.txt") or "").split():
            tops |= {module, module + ".py"}
        paths = [str(distribution.locate_file(top)) for top in sorted(tops - {"..", "/", "__pycache__"})]
        found[name] = [path for path in paths if os.path.exists(path)]
        requirements = [text for text in distribution.requires or [] if not re.search(r"extra\s*==", text)]
        names += [re.split(r"[^\w.-]", text)[0] for text in requirements]
    return found


json.dump(
    {
        "version": "{}.{}{}".format(*sys.version_info[:2], "t" if "t" in sys.abiflags else ""),
        "executable": sys.executable,
        "base_prefix": sys.base_prefix,
        "modules": os.path.join(sysconfig.get_path("stdlib"), "lib-dynload"),
        "site_folders": [path for path in sys.path if path.endswith("-packages")],
        "distributions": locate(sys.argv[1:]) if sys.argv[1:] else {},
    },
    sys.stdout,
)
