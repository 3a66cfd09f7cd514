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

# Prints one of Ninja's status lines for each twentieth of the work, and all that the compilers say.
thin_progress() {
  local line part shown=-1
  while IFS= read -r line || [[ -n $line ]]; do
    if [[ $line =~ ^\[([0-9]+)/([1-9][0-9]*)\]\  ]]; then
      part=$((20 * BASH_REMATCH[1] / BASH_REMATCH[2]))
      ((part != shown)) || continue
      shown=$part
    fi
    printf '%s\n' "$line"
  done
}

cmake --preset "$preset" --log-level=WARNING >/dev/null
build=(cmake --build --preset "$preset" --parallel "$(nproc)" ${1:+--target "$@"})
export NINJA_STATUS='[%f/%t] '
# On a terminal, Ninja keeps its status on one line.
if [[ -t 1 && ${TERM:-dumb} != dumb ]]; then
  "${build[@]}"
else
  "${build[@]}" | thin_progress
fi
