#!/usr/bin/env bash
# Usage: build.sh [--manylinux] [DIST]
# Packages rockpack with itself: a wheel, a conda package and a tarball that need no toolchain and none of
# the build's libraries. It builds rockpack first: with Debian's packages, unless $ROCKPACK_BUILD names a build
# folder, or with --manylinux for glibc 2.28, with conda-forge's.
set -euo pipefail
source=$(realpath "$(dirname "$0")/..")
flags=()

build_for_manylinux() {
  ROCKPACK_BUILD=$source/build/manylinux
  local toolchain=$ROCKPACK_BUILD/toolchain specs=$source/packaging/manylinux-toolchain.txt
  if ! cmp -s "$specs" "$toolchain/specs.txt"; then
    command -v micromamba >/dev/null || { echo "--manylinux needs micromamba on PATH" >&2; exit 2; }
    rm -rf "$ROCKPACK_BUILD"
    micromamba create --quiet --yes --prefix "$toolchain" --override-channels --channel conda-forge --file "$specs"
    cp "$specs" "$toolchain/specs.txt"
  fi
  export PATH=$toolchain/bin:/usr/bin:/bin PKG_CONFIG_LIBDIR=$toolchain/lib/pkgconfig
  export CC=x86_64-conda-linux-gnu-gcc CXX=x86_64-conda-linux-gnu-g++
  unset CONDA_PREFIX CMAKE_PREFIX_PATH PKG_CONFIG_PATH LD_LIBRARY_PATH CFLAGS CXXFLAGS LDFLAGS
  cmake -S "$source" --preset release -B "$ROCKPACK_BUILD" --log-level=WARNING \
    -DCMAKE_PREFIX_PATH="$toolchain" -DCMAKE_IGNORE_PREFIX_PATH='/;/usr;/usr/local' -DCMAKE_INSTALL_LIBDIR=lib \
    -DCMAKE_INSTALL_RPATH="$toolchain/lib" -DCMAKE_CXX_COMPILER_LAUNCHER=ccache >/dev/null
  cmake --build "$ROCKPACK_BUILD" --parallel "$(nproc)"
  # conda-forge's libraries need newer ones of these than the tag promises.
  flags=(--plat manylinux_2_28_x86_64 --include libstdc++.so.6 --include libgcc_s.so.1 --include libz.so.1)
}

if [[ ${1:-} == --manylinux ]]; then
  shift
  build_for_manylinux
elif [[ -z ${ROCKPACK_BUILD:-} ]]; then
  "$source/scripts/install-packages.sh" build
  "$source/scripts/build.sh" release
  ROCKPACK_BUILD=$source/build/release
fi
dist=${1:-$source/dist}

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export ROCKPACK_PREFIX=$work/prefix
cmake --install "$ROCKPACK_BUILD" --prefix "$ROCKPACK_PREFIX" --strip >/dev/null

rockpack=$ROCKPACK_PREFIX/bin/rockpack
ROCKPACK_VERSION=$("$rockpack" --version)
export ROCKPACK_VERSION=${ROCKPACK_VERSION##* }
"$rockpack" build "$source/packaging/rockpack.yaml" -o "$dist" "${flags[@]}"
