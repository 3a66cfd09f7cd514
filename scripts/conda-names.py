#!/usr/bin/env python3
"""Usage: conda-names.py REPODATA.json... > plugins/conda/data/odd_names.txt

Lists the names on conda-forge that would mislead one who went by PyPI's. Give it linux-64 and noarch.
"""

import json
import re
import sys
import textwrap
from pathlib import Path
from typing import Any

# No distribution on PyPI is taken for one of these, which belong to other languages and to compilers.
UNMISTAKABLE = re.compile(r"(r|perl|ros|rb|lua|go|ocaml|bioconductor|font|xorg|aws-c|gz)-|.*-(cos|conda)")

# These have Python modules, and are other projects than PyPI's of the same name.
OTHER_PROJECTS = {"ale", "bullet", "pinocchio"}


def normalized(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name)


def newest_dependencies(paths: list[str]) -> dict[str, set[str]]:
    records: list[dict[str, Any]] = []
    for path in paths:
        repodata = json.loads(Path(path).read_bytes())
        records += [*repodata["packages"].values(), *repodata["packages.conda"].values()]
    records.sort(key=lambda record: record.get("timestamp", 0))
    return {each["name"]: {spec.split()[0] for spec in each.get("depends", [])} for each in records}


def main() -> None:
    needs = newest_dependencies(sys.argv[1:])
    python = {name for name, needed in needs.items() if "python" in needed}
    # A package such as bs4 has no files, and only depends on the real one.
    python |= {name for name, needed in needs.items() if needed & python and "__glibc" not in needed}
    python -= OTHER_PROJECTS
    sections = {
        "not Python": [
            n for n in needs if n not in python and n == normalized(n) and not UNMISTAKABLE.match(n)
        ],
        "spelt with _ or .": [n for n in python if normalized(n) not in needs],
    }
    print("# Names from conda-forge's repodata, as scripts/conda-names.py lists them.")
    for title, names in sections.items():
        print(f"[{title}]")
        print(textwrap.fill(" ".join(sorted(names)), 120, break_on_hyphens=False, break_long_words=False))


if __name__ == "__main__":
    main()
