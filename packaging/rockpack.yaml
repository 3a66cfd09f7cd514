# rockpack's own packages. build.sh sets the variables.
schema: 1
version: ${ROCKPACK_VERSION}
formats: [wheel, conda, archive]
options:
  # Its symbols may fit an older glibc than any that it has run on.
  wheel: {only_platform: true}
  archive: {folder: "rockpack-${ROCKPACK_VERSION}"}
packages:
  - name: rockpack
    summary: Packages, verifies, signs and publishes ROCm software
    license: Apache-2.0
    license_files: [../LICENSE]
    files: {"${ROCKPACK_PREFIX}/": .}
    max_size: 40 MB
verify:
  tests:
    - run: rockpack --version
