#!/usr/bin/env bash
# Usage: build.sh PREFIX
# Compiles the program into an install prefix that works on this machine only, as `cmake --install` would.
set -euo pipefail
mkdir -p "$1/bin"
hipcc --offload-arch=gfx90a --offload-arch=gfx1030 -O2 "$(dirname "$0")/main.hip" -o "$1/bin/hello"
