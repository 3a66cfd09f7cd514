name: rockpack
description: Build ROCm wheels and conda packages, verify them on GPU runners, and publish what passed.

inputs:
  mode:
    description: build, matrix, verify, publish, diff or prune.
    required: true
  rockpack:
    description: >-
      The program, or its self-contained wheel as a path, a glob or an https address.
      By default the rockpack on PATH.
  rockpack-sha256:
    description: The wheel's digest. An address needs it.
  config:
    description: The config. By default rockpack.yaml, if there is one.
  plugins:
    description: Format plugins, one a line.
  dist:
    description: The dist folder.
    default: dist
  wheels:
    description: "build: wheels or globs, one a line, in place of the config's packages."
  formats:
    description: "build: formats, joined by commas."
  split-gpus:
    description: "build: true to write a host package, and a device package for each of the GPUs."
  each-gpu:
    description: "build: true to write one set of packages for each of the GPUs."
  runtime:
    description: "build: bundle, depend or system."
  rocm:
    description: "build: the ROCm tree."
  cache:
    description: "build: false to neither restore nor save the cache of compressed files."
    default: "true"
  cache-key:
    description: "build: a word that keeps this cache apart from those of other jobs, such as the GPU family."
  gpus:
    description: "build, verify: GPU targets or families, joined by commas."
  level:
    description: "build, verify: static, load, dispatch or gpu. For verify, gpu by default."
  python:
    description: "build, verify: the Python to build for and to verify with."
  timeout:
    description: "build, verify: how long each probe or test may take, such as 10m."
  files:
    description: "verify: a JSON list of paths in the dist, as a job of the matrix has it. By default all."
  launcher:
    description: "verify: a command that wraps the probe and the tests."
  baseline:
    description: "verify: a folder of earlier evidence, for the performance checks."
  to:
    description: "publish: a channel's address, or its name in the config."
  key:
    description: "publish: the text of the private key, from a secret, or the address of a key in a KMS."
  key-passphrase:
    description: "publish: the key's passphrase, from a secret."
  waive:
    description: "publish: GPU=REASON, one a line, for GPUs on which nothing ran."
  supersede:
    description: "publish: GPU=REASON, one a line, to accept a pass after a failure."
  dry-run:
    description: "publish, prune: true to say what would be done, and change nothing."
  from:
    description: "diff, prune: a channel's address, or its name in the config."
  old:
    description: "diff: a package, a dist or a release to compare the dist with. By default the previous release."
  keep:
    description: "prune: how many releases of each package to keep."
  older-than:
    description: "prune: keep what is younger than this, such as 30d."
  include-final:
    description: "prune: true to prune final releases too."

outputs:
  verdict:
    description: built, planned, passed, not_run, released, held, compared, pruned or failed.
    value: ${{ steps.rockpack.outputs.verdict }}
  files:
    description: A JSON list of the packages that were built, verified or released.
    value: ${{ steps.rockpack.outputs.files }}
  digests:
    description: A JSON object with the SHA-256 of each of those files.
    value: ${{ steps.rockpack.outputs.digests }}
  matrix:
    description: "matrix: the verify jobs, for `strategy.matrix`. Empty if there are none."
    value: ${{ steps.rockpack.outputs.matrix }}

runs:
  using: composite
  steps:
    # A repository has 10 GB of cache, and an entry cannot be changed. So one is saved each week, not each run.
    - name: Name the week
      id: week
      if: inputs.mode == 'build' && inputs.cache == 'true'
      shell: bash
      run: TZ=UTC printf 'name=%(%G-%V)T\n' -1 >> "$GITHUB_OUTPUT"

    - name: Restore the cache
      id: restore
      if: inputs.mode == 'build' && inputs.cache == 'true'
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/rockpack-cache
        key: rockpack-${{ runner.arch }}-${{ inputs.cache-key }}-${{ steps.week.outputs.name }}
        restore-keys: rockpack-${{ runner.arch }}-${{ inputs.cache-key }}-

    # Inputs travel only in the environment, so that no shell ever reads one as code.
    - name: Run rockpack
      id: rockpack
      shell: bash
      run: exec python3 -B "$GITHUB_ACTION_PATH/action/step.py"
      env:
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_ROCKPACK: ${{ inputs.rockpack }}
        INPUT_ROCKPACK_SHA256: ${{ inputs.rockpack-sha256 }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_PLUGINS: ${{ inputs.plugins }}
        INPUT_DIST: ${{ inputs.dist }}
        INPUT_WHEELS: ${{ inputs.wheels }}
        INPUT_FORMATS: ${{ inputs.formats }}
        INPUT_SPLIT_GPUS: ${{ inputs.split-gpus }}
        INPUT_EACH_GPU: ${{ inputs.each-gpu }}
        INPUT_RUNTIME: ${{ inputs.runtime }}
        INPUT_ROCM: ${{ inputs.rocm }}
        INPUT_CACHE: ${{ inputs.cache }}
        INPUT_GPUS: ${{ inputs.gpus }}
        INPUT_LEVEL: ${{ inputs.level }}
        INPUT_PYTHON: ${{ inputs.python }}
        INPUT_TIMEOUT: ${{ inputs.timeout }}
        INPUT_FILES: ${{ inputs.files }}
        INPUT_LAUNCHER: ${{ inputs.launcher }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_KEY: ${{ inputs.key }}
        INPUT_KEY_PASSPHRASE: ${{ inputs.key-passphrase }}
        INPUT_WAIVE: ${{ inputs.waive }}
        INPUT_SUPERSEDE: ${{ inputs.supersede }}
        INPUT_DRY_RUN: ${{ inputs.dry-run }}
        INPUT_FROM: ${{ inputs.from }}
        INPUT_OLD: ${{ inputs.old }}
        INPUT_KEEP: ${{ inputs.keep }}
        INPUT_OLDER_THAN: ${{ inputs.older-than }}
        INPUT_INCLUDE_FINAL: ${{ inputs.include-final }}

    - name: Save the cache
      if: inputs.mode == 'build' && inputs.cache == 'true' && steps.restore.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/rockpack-cache
        key: rockpack-${{ runner.arch }}-${{ inputs.cache-key }}-${{ steps.week.outputs.name }}
