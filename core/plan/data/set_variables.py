"""Sets this package's environment variables. rockpack wrote this module."""

from __future__ import annotations

import os

# Each row has a variable's name, the name of its marker, a fixed value, and a path from this folder. The path
# is used unless it is empty. The marker is a second variable that holds the value which a package last set,
# so a value that differs from it is the user's and is left alone.
VARIABLES: list[list[bytes]] = []
FOLDER = os.fsencode(os.path.dirname(__file__))

for name, marker, value, path in VARIABLES:
    if os.environb.get(name) in (None, os.environb.get(marker)):
        os.environb[name] = os.environb[marker] = (
            os.path.realpath(os.path.join(FOLDER, path)) if path else value
        )
