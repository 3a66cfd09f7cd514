import shutil

import pytest

from kit.clients import environment, uv_install
from kit.programs import only, run
from kit.sandbox import hiding
from kit.store import SOURCE

MULTIPLY = """
import torch
a = torch.arange(40000.0, dtype=torch.float64).reshape(200, 200)
assert (a @ a)[3, 5].item() == sum((600 + k) * (200 * k + 5) for k in range(200))
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libmkl" in line})
"""


@pytest.mark.full
def test_conda_forges_pytorch_multiplies_matrices_from_a_wheel(rockpack, tmp_path):
    prefix = environment("pytorch")
    site_packages = prefix / "lib/python3.11/site-packages"
    version = only(site_packages, "torch-*.dist-info").stem.removeprefix("torch-")
    config = SOURCE / "examples/pytorch/rockpack.yaml"
    variables = {"TORCH_PREFIX": prefix, "TORCH_VERSION": version}
    built = rockpack("build", config, "-o", "dist", "--verify", "static", env=variables)
    assert f"the path {prefix} is compiled into its binaries" in built.stderr

    python = uv_install(tmp_path / "venv", "--no-deps", only(tmp_path / "dist", "*.whl"))
    # The only requirement that importing needs.
    shutil.copy(site_packages / "typing_extensions.py", only(tmp_path / "venv", "lib/*/site-packages"))
    mapped = run(*hiding(prefix), python, "-I", "-c", MULTIPLY).stdout.split()
    assert mapped and all(path.startswith(str(tmp_path / "venv")) for path in mapped)
