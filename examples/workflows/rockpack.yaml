schema: 1
formats: [wheel, conda]
gpus: [gfx94X-dcgpu, gfx950-dcgpu, gfx120X-all]
split_gpus: true
cache_limit: 1.5 GB # for each Python, of the 10 GB that GitHub gives a repository
packages:
  - wheel: build/mypkg-*.whl
verify:
  tests:
    - run: python -m mypkg.selftest
      needs: gpu
  # gfx950 has no runner yet, so its device packages are held back until someone waives it.
  runners:
    gfx942: [self-hosted, mi300x]
    gfx1201: [self-hosted, rx9070]
channels:
  nightly:
    url: s3://example-bucket/nightly
    public_url: https://downloads.example.com/nightly
    max_growth: 20%
