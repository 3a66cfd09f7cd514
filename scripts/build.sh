#!/usr/bin/env bash
# Usage: build.sh PRESET [TARGET...]
# Builds into build/PRESET.
set -euo pipefail
cd "$(dirname "$0")/.."
preset=$1
shift

# CMake would link the libraries of a conda environment that is on PATH.
export PATH=/usr/bin:/bin
unset CONDA_PREFIX CMAKE_PREFIX_PATH PKG_CONFIG_PATH

cmake --preset "$preset" --log-level=WARNING >/dev/null
cmake --build --preset "$preset" --parallel "$(nproc)" ${1:+--target "$@"} -- --quiet
