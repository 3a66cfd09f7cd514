#!/bin/sh
# rockpack points CMAKE_PREFIX_PATH at the installed package, and TMPDIR at a folder that it removes.
set -eu
cmake -S "$(dirname "$0")" -B "$TMPDIR/consumer"
cmake --build "$TMPDIR/consumer"
"$TMPDIR/consumer/consumer"
