#!/usr/bin/env bash
# Runs the tests under ASan and UBSan, and the writer and the uploader under TSan.
set -euo pipefail
cd "$(dirname "$0")/.."

# No test may take a sanitizer's report for one of rockpack's own exit codes.
# UBSan traps, since the data for its messages would add 450 MB to the program and slow every start. ASan reports
# the trap as an illegal instruction, with its stack.
export ASAN_OPTIONS=exitcode=70:handle_sigill=1
export TSAN_OPTIONS=exitcode=70:ignore_noninstrumented_modules=1
pytest=(/usr/bin/python3 -m pytest --quiet --numprocesses="$(nproc)" --dist=loadfile -m "not full and not unsanitized")

scripts/build.sh asan
ctest --test-dir build/asan --output-on-failure
ROCKPACK_BUILD=build/asan "${pytest[@]}"

scripts/build.sh tsan formats_tests rockpack rockpack-probe
ctest --test-dir build/tsan --output-on-failure --tests-regex formats
ROCKPACK_BUILD=build/tsan "${pytest[@]}" tests/core/store/test_s3.py
