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
      new-baseline:
        description: Measure the performance, and start a baseline where there is none
        type: boolean

permissions:
  contents: read

jobs:
  # The only job that compiles rockpack. The others unzip its wheel, which runs on glibc 2.28 and later.
  rockpack:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true}
      - id: commit
        run: echo "sha=$(git -C third_party/rockpack rev-parse HEAD)" >> "$GITHUB_OUTPUT"
      - id: cache
        uses: actions/cache@v5
        with:
          path: third_party/rockpack/dist/*.whl
          key: rockpack-manylinux-${{ steps.commit.outputs.sha }}
      - if: steps.cache.outputs.cache-hit != 'true'
        uses: mamba-org/setup-micromamba@v3
        with: {micromamba-binary-path: /usr/local/bin/micromamba, init-shell: none}
      - if: steps.cache.outputs.cache-hit != 'true'
        run: packaging/build.sh --manylinux
        working-directory: third_party/rockpack
      - uses: actions/upload-artifact@v6
        with: {name: rockpack, path: third_party/rockpack/dist/*.whl, overwrite: true}

  build:
    needs: rockpack
    runs-on: [self-hosted, rocm-builder] # has ROCm, and no GPU
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true}
      - uses: actions/setup-python@v6
        with: {python-version: "${{ matrix.python }}"}
      - uses: actions/download-artifact@v7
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
          cache-key: py${{ matrix.python }}
      # Also after a failure: its record tells the gate what is missing, and why.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: dist-py${{ matrix.python }}
          path: dist
          compression-level: 0
          overwrite: true
      # A hosted runner has 14 GB of disk, so no job downloads more than one Python's packages.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: records-py${{ matrix.python }}
          path: dist/**/manifest/
          overwrite: true

  plan:
    needs: build
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    outputs:
      matrix: ${{ steps.plan.outputs.matrix }}
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true}
      - uses: actions/download-artifact@v7
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v7
        with: {pattern: records-*, path: dist, merge-multiple: true}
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
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true}
      - uses: actions/setup-python@v6
        with: {python-version: "${{ matrix.python || '3.x' }}"}
      - uses: actions/download-artifact@v7
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v7
        with: {pattern: "dist-py${{ matrix.python }}", path: dist, merge-multiple: true}
      # An abi3 wheel is verified on its oldest Python, which need not be one that built it.
      - if: hashFiles('dist/**/manifest/*') == ''
        uses: actions/download-artifact@v7
        with: {pattern: dist-*, path: dist, merge-multiple: true}
      # "Re-run all jobs" hides the artifacts of earlier attempts, so their evidence comes from the cache.
      - uses: actions/cache/restore@v5
        with:
          path: dist/**/evidence
          key: evidence-${{ github.run_id }}-${{ matrix.name }}-attempt-${{ github.run_attempt }}
          restore-keys: evidence-${{ github.run_id }}-${{ matrix.name }}-attempt-
      - name: Verify
        timeout-minutes: 60 # a backstop for rockpack's own timeout, which leaves the job time to upload
        uses: ./third_party/rockpack
        with:
          mode: verify
          rockpack: tools/rockpack-*.whl
          gpus: ${{ matrix.gpu }}
          files: ${{ toJSON(matrix.files) }}
          python: python
          timeout: 10m
      # A job that passes its time limit counts as cancelled, and what failed before that must still count. The
      # attempt is in the name, so that running a job again cannot replace the evidence of its failure.
      - name: Upload the evidence
        if: ${{ always() }}
        uses: actions/upload-artifact@v6
        with:
          name: evidence-${{ matrix.name }}-${{ github.run_attempt }}
          path: dist/**/evidence/
      - if: ${{ always() }}
        uses: actions/cache/save@v5
        with:
          path: dist/**/evidence
          key: evidence-${{ github.run_id }}-${{ matrix.name }}-attempt-${{ github.run_attempt }}

  # Runs whatever became of the cells: the gate releases those that passed and explains the others. It does not
  # `need` them, since a job for a runner that is offline waits for 24 hours.
  publish:
    needs: plan
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    environment: release
    permissions: {contents: read, actions: read, id-token: write}
    strategy:
      fail-fast: false
      matrix:
        python: ["3.11", "3.12", "3.13"]
    steps:
      - name: Wait for the verify jobs
        id: wait
        if: needs.plan.outputs.matrix != ''
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          MATRIX: ${{ needs.plan.outputs.matrix }}
          MINUTES: 120
        run: |
          wanted=$(jq '.include | length' <<<"$MATRIX")
          ended='[.jobs[] | select((.name | startswith("verify ")) and .status == "completed")] | length'
          until (($(gh run view "$GITHUB_RUN_ID" --json jobs | jq "$ended") + 0 >= wanted)); do
            if ((SECONDS >= MINUTES * 60)); then
              echo "::warning::Some verify jobs have not ended. Their GPUs are held back."
              break
            fi
            sleep 60
          done
          # A job that still runs, or whose runner was lost, may have seen a failure that a waiver would hide.
          begun='any(.steps[]; .name == "Verify" and (.status == "in_progress" or (.status == "completed" and .conclusion != "skipped")))'
          uploaded='any(.steps[]; .name == "Upload the evidence" and .conclusion == "success")'
          if [[ $(gh run view "$GITHUB_RUN_ID" --json jobs | jq "any(.jobs[]; $begun and ($uploaded | not))") != false ]]; then
            echo "::warning::A verify job began and may not have uploaded its evidence, so nothing is waived."
            echo "evidence=missing" >> "$GITHUB_OUTPUT"
          fi
      - uses: actions/checkout@v5
        with: {submodules: true}
      - uses: actions/download-artifact@v7
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v7
        with: {name: "dist-py${{ matrix.python }}", path: dist}
      - uses: actions/download-artifact@v7
        with: {pattern: evidence-*, path: dist, merge-multiple: true}
      - uses: sigstore/cosign-installer@v4.0.0
        with: {cosign-release: v3.0.4}
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.RELEASE_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: ./third_party/rockpack
        with:
          mode: publish
          rockpack: tools/rockpack-*.whl
          to: nightly
          key: awskms:///alias/mypkg-nightly
          waive: ${{ steps.wait.outputs.evidence != 'missing' && inputs.waive || '' }}
      - if: ${{ !cancelled() }}
        continue-on-error: true
        uses: ./third_party/rockpack
        with:
          mode: diff
          rockpack: tools/rockpack-*.whl
          from: nightly

  prune:
    needs: publish
    if: ${{ !cancelled() && github.event_name == 'schedule' }}
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: release
    permissions: {contents: read, id-token: write}
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true}
      - uses: actions/download-artifact@v7
        with: {name: rockpack, path: tools}
      - uses: aws-actions/configure-aws-credentials@v6
        with:
          role-to-assume: ${{ vars.RELEASE_ROLE_ARN }}
          aws-region: ${{ vars.AWS_REGION }}
      - uses: ./third_party/rockpack
        with:
          mode: prune
          rockpack: tools/rockpack-*.whl
          from: nightly
          keep: 10
          older-than: 30d

  # Compares each night's numbers with those of the last night that passed. It does not hold up the release.
  performance:
    needs: [plan, verify]
    if: ${{ !cancelled() && (github.event_name == 'schedule' || inputs.new-baseline) && needs.plan.outputs.matrix != '' }}
    name: performance ${{ matrix.name }}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v5
        with: {submodules: true}
      - uses: actions/setup-python@v6
        with: {python-version: "${{ matrix.python || '3.x' }}"}
      - uses: actions/download-artifact@v7
        with: {name: rockpack, path: tools}
      - uses: actions/download-artifact@v7
        with: {pattern: "dist-py${{ matrix.python }}", path: dist, merge-multiple: true}
      # An abi3 wheel is verified on its oldest Python, which need not be one that built it.
      - if: hashFiles('dist/**/manifest/*') == ''
        uses: actions/download-artifact@v7
        with: {pattern: dist-*, path: dist, merge-multiple: true}
      # With no baseline any number passes, so one that the cache has lost fails the job.
      - uses: actions/cache@v5
        with:
          path: baseline
          key: baseline-${{ matrix.name }}-run-${{ github.run_id }}
          restore-keys: baseline-${{ matrix.name }}-run-
          fail-on-cache-miss: ${{ !inputs.new-baseline }}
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
