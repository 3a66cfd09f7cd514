# A full release of a HIP extension called mypkg. Copy this file to .github/workflows/ and the two configs to
# the repository's root, and add rockpack as a submodule at third_party/rockpack.
name: Release

on:
  schedule:
    - cron: "0 2 * * *"
  workflow_dispatch:
    inputs:
      waive:
        description: GPU=REASON, to release for a GPU on which nothing ran
        type: string

permissions:
  contents: read

jobs:
  # The only job that needs a C++ toolchain for rockpack. The others unzip its wheel.
  rockpack:
    runs-on: ubuntu-24.04
    container: buildpack-deps:bookworm
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - id: commit
        run: echo "sha=$(git -C third_party/rockpack rev-parse HEAD)" >> "$GITHUB_OUTPUT"
      - id: cache
        uses: actions/cache@v4
        with:
          path: third_party/rockpack/dist/*.whl
          key: rockpack-wheel-${{ steps.commit.outputs.sha }}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: packaging/build.sh
        working-directory: third_party/rockpack
      - uses: actions/upload-artifact@v4
        with: {name: rockpack, path: third_party/rockpack/dist/*.whl}

  build:
    needs: rockpack
    runs-on: [self-hosted, rocm-builder] # has ROCm, and no GPU
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python }}"}
      - uses: actions/download-artifact@v4
        with: {name: rockpack, path: tools}
      - name: Compile
        run: python -m pip wheel --no-deps --wheel-dir build .
        env:
          PYTORCH_ROCM_ARCH: gfx942;gfx950;gfx1200;gfx1201
      - uses: ./third_party/rockpack
        with:
          mode: build
          rockpack: tools/rockpack-*.whl
          python: python
          level: load
      # Also after a failure: its record tells the gate what is missing, and why.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: dist-py${{ matrix.python }}
          path: dist
          compression-level: 0

  plan:
    needs: build
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - uses: actions/download-artifact@v4
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v4
        with: {pattern: dist-*, path: dist, merge-multiple: true}
      - id: plan
        uses: ./third_party/rockpack
        with:
          mode: matrix
          rockpack: tools/rockpack-*.whl

  verify:
    needs: plan
    if: ${{ !cancelled() && needs.plan.outputs.matrix != '' }}
    name: verify ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60 # a backstop: rockpack's own timeout ends a hang first, and records it
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python || '3.x' }}"}
      - uses: actions/download-artifact@v4
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v4
        with: {pattern: dist-*, path: dist, merge-multiple: true}
      - uses: ./third_party/rockpack
        with:
          mode: verify
          rockpack: tools/rockpack-*.whl
          gpus: ${{ matrix.gpu }}
          files: ${{ toJSON(matrix.files) }}
          python: python
          timeout: 10m
      # The attempt is in the name, so that running a job again cannot replace the evidence of its failure.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: evidence-${{ matrix.name }}-${{ github.run_attempt }}
          path: dist/**/evidence/

  # Runs whatever became of the cells: the gate releases those that passed and explains the others.
  publish:
    needs: verify
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    environment: release
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - uses: actions/download-artifact@v4
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v4
        with: {pattern: "{dist,evidence}-*", path: dist, merge-multiple: true}
      - uses: ./third_party/rockpack
        with:
          mode: publish
          rockpack: tools/rockpack-*.whl
          to: nightly
          key: ${{ secrets.ROCKPACK_KEY }}
          waive: ${{ inputs.waive }}
        env:
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
          AWS_REGION: ${{ vars.AWS_REGION }}

  # Compares each night's numbers with those of the last night that passed. It does not hold up the release.
  performance:
    needs: [plan, verify]
    if: ${{ !cancelled() && github.event_name == 'schedule' && needs.plan.outputs.matrix != '' }}
    name: performance ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v4
        with: {submodules: true}
      - uses: actions/setup-python@v5
        with: {python-version: "${{ matrix.python || '3.x' }}"}
      - uses: actions/download-artifact@v4
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v4
        with: {pattern: dist-*, path: dist, merge-multiple: true}
      - uses: actions/cache@v4
        with:
          path: baseline
          key: baseline-${{ matrix.name }}-${{ github.run_id }}
          restore-keys: baseline-${{ matrix.name }}-
      - run: mkdir -p baseline
      - uses: ./third_party/rockpack
        with:
          mode: verify
          rockpack: tools/rockpack-*.whl
          config: performance.yaml
          baseline: baseline
          gpus: ${{ matrix.gpu }}
          files: ${{ toJSON(matrix.files) }}
          python: python
      - name: Keep tonight's numbers
        run: rm -f baseline/* && cp dist/evidence/*.json baseline/
