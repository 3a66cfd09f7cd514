"""rockpack as its users get it."""

import json
import os
import shutil
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import environment_of, make_venv, micromamba_install, pip_install
from kit.programs import ROCKPACK, only, run
from kit.sandbox import hiding
from kit.store import BUILD, SOURCE, STORE

pytestmark = pytest.mark.unsanitized


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    dist = tmp_path_factory.mktemp("rockpack")
    run(SOURCE / "packaging/build.sh", dist, env={"ROCKPACK_BUILD": BUILD})
    return dist


def without_the_build():
    """Hides the checkout, the compiler, and the libraries that rockpack was linked against."""
    linked = [line.split()[2] for line in run("ldd", ROCKPACK).stdout.splitlines() if "=>" in line]
    on_every_host = ("libc.", "libm.", "libstdc++.", "libgcc_s.", "libz.", "libresolv.")
    libraries = [Path(path) for path in linked if not Path(path).name.startswith(on_every_host)]
    return [*hiding(SOURCE, Path("/usr/lib/gcc"), Path("/usr/lib/llvm-19"), *libraries), "--chdir", "/"]


def install(format, dist, prefix):
    """Returns the archive and the program."""
    if format == "wheel":
        pip_install(prefix, archive := only(dist, "*.whl"))
    elif format == "conda":
        archive = only(dist, "conda/*/*.conda")
        micromamba_install(prefix, dist / "conda", "rockpack")
    else:
        prefix.mkdir()
        run("tar", "-xf", archive := only(dist, "*.tar.zst"), "-C", prefix, "--strip-components=1")
    return archive, prefix / "bin/rockpack"


def assert_builds_and_loads(launcher, program, dist):
    report = json.loads(
        run(*launcher, program, "build", case("helper"), "--verify", "load", "--json", "-o", dist).stdout
    )
    assert report["artifacts"][0]["state"] == "built"


@pytest.mark.parametrize("format", ["wheel", "conda", "archive"])
def test_each_of_its_own_packages_is_small_and_works_by_itself(dist, tmp_path, format):
    archive, program = install(format, dist, tmp_path / "prefix")
    assert archive.stat().st_size < 40e6
    assert_builds_and_loads(without_the_build(), program, tmp_path / "dist")


@pytest.mark.full
@pytest.mark.parametrize("kind", ["checkout", "git"])
def test_pip_builds_it_from_source(tmp_path, kind):
    checkout = tmp_path / "checkout"
    files = run("git", "-C", SOURCE, "ls-files", "-z", "--cached", "--others", "--exclude-standard").stdout
    for name in files.split("\0")[:-1]:
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, checkout / name, follow_symlinks=False)
    for words in [
        ["init"],
        ["add", "."],
        ["-c", "user.name=t", "-c", "user.email=t@localhost", "commit", "-m", "t"],
    ]:
        run("git", "-C", checkout, *words)

    builder = environment_of("python=3.11", "pip", "scikit-build-core")
    python = make_venv(tmp_path / "venv")
    # The test preset's flags, so that ccache has every object already.
    variables = {
        "PATH": "/usr/bin:/bin",
        "PYTHONPATH": only(builder, "lib/python3.11/site-packages"),
        "CXX": "/usr/bin/c++",
        "TMPDIR": tmp_path,
        "CCACHE_BASEDIR": tmp_path,
        "CCACHE_NOHASHDIR": 1,
        "XDG_CACHE_HOME": STORE.parent,
        "CMAKE_ARGS": "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache -DROCKPACK_WERROR=ON -DCMAKE_UNITY_BUILD=OFF",
        "CMAKE_BUILD_PARALLEL_LEVEL": os.cpu_count(),
    }
    source = checkout if kind == "checkout" else f"git+file://{checkout}"
    run(
        python,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-build-isolation",
        source,
        env=variables,
        timeout=3600,
    )
    assert_builds_and_loads(hiding(checkout), python.with_name("rockpack"), tmp_path / "dist")
