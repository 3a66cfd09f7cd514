#!/usr/bin/env bash
# Usage: install-packages.sh GROUP...
# Installs the Debian 12 packages that are missing. The groups are below.
set -euo pipefail

declare -A groups=(
  [build]="ca-certificates cmake g++ libarchive-dev libcurl4-openssl-dev libdeflate-dev libfmt-dev
           libisal-dev libpugixml-dev libssl-dev libtbb-dev libyaml-cpp-dev libzstd-dev llvm-19-dev ninja-build
           nlohmann-json3-dev pkg-config zlib1g-dev"
  [examples]="hipcc libamdhip64-dev librocrand-dev make python3-dev python3-pip python3-venv python3-wheel"
  [tests]="bubblewrap ccache clang-19 clang-tools-19 fish g++-aarch64-linux-gnu gdb git groff-base jq libarchive-tools
           libgmock-dev libgtest-dev librocsparse-dev lld-19 llvm-19 man-db openssl procps python3-jsonschema
           python3-markdown-it python3-packaging python3-pytest python3-pytest-xdist python3-yaml qemu-user
           rpm strace time zsh zstd"
  [full]="chromium iproute2 libclang-rt-19-dev mmdebstrap munge slurm-client slurmctld slurmd"
  [lint]="clang-format-19 clang-tidy-19 git shellcheck"
)

if ! command -v apt-get >/dev/null; then
  echo "This is not Debian. The packages that $0 lists are taken to be there." >&2
  exit 0
fi

missing=()
for group in "$@"; do
  for package in ${groups[$group]}; do
    [[ $(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
      missing+=("$package")
  done
done
((${#missing[@]} > 0)) || exit 0

echo "Installing ${missing[*]}" >&2
as_root=(env DEBIAN_FRONTEND=noninteractive)
((EUID == 0)) || as_root=(sudo "${as_root[@]}")
"${as_root[@]}" apt-get update -qq
"${as_root[@]}" apt-get install -qq --yes --no-install-recommends "${missing[@]}" >/dev/null
