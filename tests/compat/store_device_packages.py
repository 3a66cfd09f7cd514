"""Stores device packages that have kernel files. Run it when their layout or the loader's list changes:

PYTHONPATH=tests python3 tests/compat/store_device_packages.py list-3
"""

import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from kit.device_code import bundle_of, code_object
from kit.programs import ROCKPACK, run
from kit.splitting import kernel_module
from kit.wheels import write_wheel

STORED = Path(__file__).parent / "device_packages"


def build_release(work: Path, version: str, gpus: Sequence[str]) -> Path:
    """One file is named after each GPU, and one that serves them all is named after none."""
    code = {gpu: code_object(gpu, size=256, seed=int(version)) for gpu in gpus}
    files = {f"split/kernels/{gpu}.hsaco": data for gpu, data in code.items()}
    files["split/all.hipfb"] = bundle_of(code)
    wheel = write_wheel(work / "in", "split", kernel_module(), files, version=version)
    flags = ["--split-gpus", "--gpu", ",".join(gpus), "--runtime", "system", "--verify", "static", "--strip"]
    run(ROCKPACK, "build", wheel, *flags, "-o", work / version, cwd=work)
    return work / version


if __name__ == "__main__":
    for name, gpus in [("one-gpu", ["gfx90a"]), ("two-gpus", ["gfx90a", "gfx1030"])]:
        folder = STORED / sys.argv[1] / name
        folder.mkdir(parents=True)
        with tempfile.TemporaryDirectory() as scratch:
            for wheel in build_release(Path(scratch), "1", gpus).glob("*.whl"):
                shutil.copy(wheel, folder)
