#!/usr/bin/env bash
# Usage: build.sh FOLDER
# Compiles the extension into a wheel that works on this machine only, as any build backend would.
set -euo pipefail
here=$(dirname "$0")
tree=$(mktemp -d)
trap 'rm -rf "$tree"' EXIT

cp -r "$here/hello_hip" "$tree"
hipcc --offload-arch=gfx90a --offload-arch=gfx1030 -O2 -fPIC -shared \
  -DPy_LIMITED_API=0x030b0000 -I/usr/include/python3.11 "$here/core.hip" -o "$tree/hello_hip/_core.abi3.so"

info=$tree/hello_hip-1.0.dist-info
mkdir -p "$info" "$1"
printf '%s\n' "Metadata-Version: 2.1" "Name: hello-hip" "Version: 1.0" "Requires-Python: >=3.11" >"$info/METADATA"
printf '%s\n' "Wheel-Version: 1.0" "Generator: build.sh" "Root-Is-Purelib: false" \
  "Tag: cp311-abi3-linux_x86_64" >"$info/WHEEL"
/usr/bin/python3 -m wheel pack --dest-dir "$1" "$tree" >/dev/null
