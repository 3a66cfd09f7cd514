"""Points environment variables at this package's files. rockpack wrote this module."""

from __future__ import annotations

import os

# Each has a name, the name of a marker that tells our value from the user's, and a path from here.
VARIABLES: list[list[str]] = []

for name, marker, path in VARIABLES:
    if os.environ.get(name) in (None, os.environ.get(marker)):
        os.environ[name] = os.environ[marker] = os.path.realpath(
            os.path.join(os.path.dirname(__file__), path)
        )
