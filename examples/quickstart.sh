#!/usr/bin/env bash
# Usage: quickstart.sh [FOLDER]
# Compiles a small HIP extension, packages it as a wheel and a conda package, publishes both to a signed
# channel in a folder, and installs and imports the wheel from there. It needs no GPU, config, conda or server.
# It builds rockpack first, unless $ROCKPACK names one.
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
work=$(realpath --canonicalize-missing "${1:-$source/build/quickstart}")

step() { printf '\n== %s\n' "$*"; }

"$source/scripts/install-packages.sh" examples
if [[ -z ${ROCKPACK:-} ]]; then
  step "Building rockpack, which takes some minutes the first time"
  "$source/scripts/install-packages.sh" build
  "$source/scripts/build.sh" release
  ROCKPACK=$source/build/release/bin/rockpack
fi
mkdir -p "$work"
cd "$work"
# A channel never replaces a file, so each run starts a new one.
rm -rf wheels/hello_hip-*.whl quickstart-{dist,channel,venv}

step "Compiling the extension"
"$source/examples/hello_hip/build.sh" wheels

step "Packaging and verifying it, with the HIP runtime inside"
"$ROCKPACK" build wheels/hello_hip-*.whl --format wheel,conda --gpu gfx90a --python /usr/bin/python3 \
  -o quickstart-dist

step "Signing and publishing"
[[ -e release.key ]] || "$ROCKPACK" keygen release
waiver=()
if ! "$ROCKPACK" status quickstart-dist >/dev/null 2>&1; then
  echo "No gfx90a has passed these packages here, so they go out under a waiver, which is signed with them."
  waiver=(--waive "gfx90a=the quickstart's machine has no such GPU")
fi
"$ROCKPACK" publish quickstart-dist --to quickstart-channel --key release.key "${waiver[@]}"

step "Installing from the channel, with the signature checked"
/usr/bin/python3 -m venv quickstart-venv
"$ROCKPACK" pull hello-hip --from quickstart-channel --trust release.pub --gpu gfx90a \
  --python quickstart-venv/bin/python
quickstart-venv/bin/python -c 'import hello_hip; print("hello_hip imported; GPUs found:", hello_hip.device_count())'

step "Done. The packages are in $work/quickstart-dist"
