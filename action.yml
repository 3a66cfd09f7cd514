name: rockpack
description: Build ROCm wheels and conda packages, verify them on GPU runners, and publish what passed.

# docs/reference/action.md is made from the descriptions. Run scripts/write-reference.py after changing one.
inputs:
  mode:
    description: The command to run, which is `build`, `matrix`, `verify`, `publish`, `diff` or `prune`.
    required: true
  rockpack:
    description: >-
      The program, or its self-contained wheel as a path, a glob or an https address. The default is the
      rockpack on PATH.
  rockpack-sha256:
    description: The SHA-256 of that wheel. An https address needs it.
  config:
    description: The config to read. The default is `rockpack.yaml`, if there is one.
  plugins:
    description: The format plugins to load, one on each line.
  dist:
    description: The dist folder.
    default: dist
  wheels:
    description: "build: Wheels or globs, one on each line, to build in place of the config's packages."
  formats:
    description: "build: The formats to write, joined by commas."
  split-gpus:
    description: "build: With `true`, write a host package and a device package for each GPU."
  each-gpu:
    description: "build: With `true`, write one set of packages for each item of `gpus`."
  runtime:
    description: >-
      build: `bundle` puts ROCm inside, `depend` takes it from other packages, and `system` leaves it to the
      user's machine.
  rocm:
    description: "build: The ROCm tree to take libraries from."
  cache:
    description: "build: Whether to restore and save the cache of compressed files."
    default: "true"
  cache-key:
    description: "build: A word that keeps this cache apart from those of other jobs, such as the GPU family."
  gpus:
    description: "build, verify: GPU targets or families, joined by commas."
  level:
    description: >-
      build, verify: The level to verify up to, which is `static`, `load`, `dispatch` or `gpu`. The default is
      `gpu` for verify, and the highest that the runner can reach for build.
  python:
    description: "build, verify: The Python to build for and to verify with."
  timeout:
    description: "build, verify: How long each probe or test may take, such as `10m`."
  files:
    description: >-
      verify: A JSON list of the paths in the dist to verify, as a job of the matrix has it. The default is
      the whole dist.
  launcher:
    description: "verify: A command through which the probes and tests are started."
  baseline:
    description: "verify: A folder of earlier evidence to compare the tests' metrics with."
  to:
    description: "publish: The channel, as an address or as its name in the config."
  key:
    description: "publish: The text of the private key, from a secret, or the address of a key in a KMS."
  key-passphrase:
    description: "publish: The key's passphrase, from a secret."
  waive:
    description: >-
      publish: `GPU=REASON` or `test:NAME=REASON`, one on each line, to accept that it was not run.
  supersede:
    description: "publish: `GPU=REASON`, one on each line, to accept a pass that came after a failure."
  dry-run:
    description: "publish, prune: With `true`, say what would be done, and change nothing."
  from:
    description: "diff, prune: The channel, as an address or as its name in the config."
  old:
    description: >-
      diff: A package, a dist or a release to compare the dist with. The default is the previous release.
  keep:
    description: "prune: How many of each package's newest releases to keep."
  older-than:
    description: "prune: Prune only what is older than this, such as `30d`."
  include-final:
    description: "prune: With `true`, prune final releases too."

outputs:
  verdict:
    description: >-
      When all is well, this is `built`, `planned`, `passed`, `released`, `compared` or `pruned`. Otherwise it
      is `not_run`, `held` or `failed`.
    value: ${{ steps.rockpack.outputs.verdict }}
  files:
    description: A JSON list of the packages that were built, verified or released.
    value: ${{ steps.rockpack.outputs.files }}
  digests:
    description: A JSON object with the SHA-256 of each of those files.
    value: ${{ steps.rockpack.outputs.digests }}
  matrix:
    description: "matrix: The verify jobs, for `strategy.matrix`. It is empty if there are none."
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
