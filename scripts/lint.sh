#!/usr/bin/env bash
# Checks every file of the project with its language's formatter and linter.
set -euo pipefail
cd "$(dirname "$0")/.."

echo "layers"
/usr/bin/python3 scripts/check-layers.py

scripts/install-packages.sh build examples tests lint
scripts/build.sh test
tools=$(PYTHONPATH=tests /usr/bin/python3 -c 'from kit.clients import environment; print(environment("lint"))')/bin

echo "unity build"
# The release preset compiles each folder as one file, in which two files' private names can clash.
cmake --preset release -B build/unity --log-level=WARNING -DCMAKE_CXX_FLAGS_RELEASE=-O0 >/dev/null
cmake --build build/unity --target rockpack --parallel "$(nproc)" -- --quiet

files() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

echo "shellcheck"
files '*.sh' .ci/run benchmarks/run | xargs -0 shellcheck

echo "ruff and mypy"
"$tools/ruff" check --quiet
"$tools/ruff" format --quiet --check
"$tools/mypy" --no-error-summary action
files '*.py' ':!action/' ':!tests/' | xargs -0 "$tools/mypy" --no-error-summary tests/kit

echo "clang-format"
files '*.c' '*.cc' '*.h' '*.hpp' '*.hip' | xargs -0 clang-format-19 --dry-run --Werror

echo "clang-tidy"
# C++ that the build does not compile gets the flags of its nearest neighbour, and the SDK's headers.
tidy=(clang-tidy-19 --quiet --extra-arg-before=-fno-caret-diagnostics)
warnings=(-Wall -Wextra -Werror -Wno-missing-field-initializers)
files '*.cc' 'plugins/*.c' | xargs -0 -n 1 -P "$(nproc)" "${tidy[@]}" -p build/test \
  --extra-arg="-I$PWD/plugins/sdk/include"
files '*.c' ':!plugins/' | xargs -0 -I{} "${tidy[@]}" {} -- "${warnings[@]}" \
  -Iplugins/sdk/include -Iexamples/cmake-consumer/library
hip=("${warnings[@]}" -x hip --cuda-host-only -nogpulib --rocm-path=/usr -isystem /usr/include/python3.11)
files '*.hip' ':!tests/rocm7/' | xargs -0 -I{} "${tidy[@]}" {} -- "${hip[@]}"
rocm7=$(PYTHONPATH=tests /usr/bin/python3 -c 'from kit.rocm7 import headers; print(headers())')
files 'tests/rocm7/*.hip' | xargs -0 -I{} "${tidy[@]}" {} -- "${hip[@]}" -isystem "$rocm7"
