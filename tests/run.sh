#!/usr/bin/env bash
# Usage: run.sh [--full] [PYTEST ARGUMENT...]
# Builds rockpack and runs its tests. --full adds the slow suites and the sanitizers.
set -euo pipefail
cd "$(dirname "$0")/.."

groups=(build examples tests)
selection=(-m "not full")
if [[ ${1:-} == --full ]]; then
  shift
  groups+=(full)
  selection=()
fi

scripts/install-packages.sh "${groups[@]}"
scripts/build.sh test
ctest --test-dir build/test --output-on-failure --no-tests=error
/usr/bin/python3 -m pytest --quiet --numprocesses="$(nproc)" --dist=loadfile "${selection[@]}" "$@"
((${#selection[@]} > 0)) || tests/sanitizers.sh
