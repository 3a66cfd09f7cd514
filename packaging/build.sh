#!/usr/bin/env bash
# Usage: build.sh [DIST]
# Packages rockpack with itself: a wheel, a conda package and a tarball that need no toolchain and none of
# the build's libraries. It builds rockpack first, unless $ROCKPACK_BUILD names a build folder.
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
dist=${1:-$source/dist}

if [[ -z ${ROCKPACK_BUILD:-} ]]; then
  "$source/scripts/install-packages.sh" build
  "$source/scripts/build.sh" release
  ROCKPACK_BUILD=$source/build/release
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ROCKPACK_PREFIX=$work/prefix
cmake --install "$ROCKPACK_BUILD" --prefix "$ROCKPACK_PREFIX" --strip >/dev/null
cmake -S "$source/examples/plugins/tarball" -B "$work/tarball" -G Ninja -DCMAKE_PREFIX_PATH="$ROCKPACK_PREFIX" >/dev/null
cmake --build "$work/tarball" >/dev/null

rockpack=$ROCKPACK_PREFIX/bin/rockpack
ROCKPACK_VERSION=$("$rockpack" --version)
export ROCKPACK_VERSION=${ROCKPACK_VERSION##* }
"$rockpack" build "$source/packaging/rockpack.yaml" --plugin "$work/tarball/tarball.so" -o "$dist"
