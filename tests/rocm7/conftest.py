import shutil

import pytest

from kit.programs import only, run
from kit.rocm7 import build_root, inside
from kit.store import BUILD, SOURCE


@pytest.fixture(scope="session")
def portable(tmp_path_factory):
    """rockpack's own tarball, unpacked: the roots do not have the libraries that it was linked against."""
    folder = tmp_path_factory.mktemp("portable")
    run(SOURCE / "packaging/build.sh", folder / "dist", env={"ROCKPACK_BUILD": BUILD})
    run("tar", "-xf", only(folder, "dist/*.tar.zst"), "-C", folder, "--strip-components=1")
    return folder


@pytest.fixture(scope="session")
def rockpack7(portable):
    """Runs rockpack in a folder, on the machine that has ROCm 7."""
    return lambda work, *words, **options: run(
        *inside(build_root(), work, portable), portable / "bin/rockpack", *words, timeout=3600, **options
    )


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    yield folder
    shutil.rmtree(folder)
