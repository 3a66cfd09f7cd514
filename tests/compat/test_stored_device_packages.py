"""Device packages that earlier releases wrote still work, and upgrade. Never edit or remake them."""

import shlex
from pathlib import Path

import pytest
from store_device_packages import STORED, build_release

from kit.clients import client, uv_install
from kit.programs import PYTHON, only, run
from kit.sandbox import stand_in_gpu
from kit.splitting import GPUS, errors_on, kernel_wheel, launch
from kit.wheels import compile_module, write_wheel

RELEASES = Path(__file__).parent / "releases"
SAMPLES = {
    "0.2.0": sorted(RELEASES.glob("0.2.0/split/simple/*/*.whl")),
    **{str(folder.relative_to(STORED)): sorted(folder.iterdir()) for folder in sorted(STORED.glob("*/*"))},
}
WANTED = "split[device-gfx90a]"


@pytest.fixture(scope="module")
def newer(tmp_path_factory):
    return build_release(tmp_path_factory.mktemp("newer"), "2", GPUS)


def install_stored(sample, folder, *more):
    links = [word for wheel in SAMPLES[sample] for word in ["-f", wheel.parent]]
    return uv_install(folder / "venv", *links, WANTED, *more)


def upgrade(installer, python, dist, *words):
    pip = [PYTHON, "-m", "pip", "--isolated", "--python", python, "install"]
    uv = [client("uv"), "pip", "install", "--no-cache", "--python", python]
    run(*(pip if installer == "pip" else uv), "-U", "--no-index", "-f", dist, *words)


def files_of(python):
    site = only(python.parents[1], "lib/*/site-packages")
    files = [path for path in site.glob("split*/**/*") if path.is_file() and path.suffix != ".pyc"]
    return {path.relative_to(site): path.read_bytes() for path in files if "dist-info" not in str(path)}


@pytest.mark.parametrize("installer", ["pip", "uv"])
@pytest.mark.parametrize("sample", SAMPLES)
def test_it_runs_and_upgrades_to_what_a_fresh_install_has(sample, installer, newer, tmp_path):
    python = install_stored(sample, tmp_path)
    assert errors_on(python, "gfx90a", "split") == [0]
    upgrade(installer, python, newer, WANTED)
    result = launch(python, "gfx90a", "split")
    if (sample, installer) == ("list-1/one-gpu", "pip"):
        # That release gave all.hipfb to its one GPU, and pip deletes a file that moves. CHANGELOG.md says so.
        assert "such as all.hipfb, are not in the package's own folders" in result.stderr
        upgrade(installer, python, newer, *shlex.split(result.stderr.partition("pip install")[2]))
        result = launch(python, "gfx90a", "split")
    assert (result.stdout, result.stderr) == ("0\n", "")
    assert files_of(python) == files_of(uv_install(tmp_path / "fresh", "-f", newer, WANTED))


def test_a_host_that_was_upgraded_alone_names_the_old_device_package(newer, tmp_path):
    python = install_stored("list-1/two-gpus", tmp_path)
    upgrade("uv", python, newer, "split")
    assert "is from another build" in launch(python, "gfx90a", "split").stderr


@pytest.mark.parametrize("sample", ["0.2.0", "list-2/two-gpus"])
def test_its_loader_and_todays_share_a_process(rockpack, sample, tmp_path):
    flags = ["--split-gpus", "--gpu", "gfx90a", "--runtime", "system", "--verify", "static"]
    rockpack("build", kernel_wheel(tmp_path), *flags)
    python = install_stored(sample, tmp_path, "-f", tmp_path / "dist", "pkg[device-gfx90a]")
    for first in ["split", "pkg"]:
        loader = only(tmp_path, f"venv/lib/**/{first}.libs/lib/*.so")
        script = f"import ctypes; ctypes.CDLL('{loader}', ctypes.RTLD_GLOBAL); import pkg, split;"
        script += "exit(pkg.probe() or split.probe())"
        assert run(*stand_in_gpu("gfx90a", tmp_path / "log"), python, "-c", script).stderr == ""


def test_a_library_that_an_earlier_release_split_can_be_bundled(rockpack, tmp_path):
    install_stored("0.2.0", tmp_path)
    old = only(tmp_path, "venv/lib/**/_core.abi3.so")
    library = old.rename(old.with_name("libold.so"))
    link = ["-Wl,--no-as-needed", f"-L{library.parent}", "-lold", f"-Wl,-rpath,{library.parent}"]
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", *link))
    said = rockpack("build", wheel, "--gpu", "gfx90a", "--runtime", "system", "--verify", "dispatch").stderr
    assert "warning" not in said
    python = uv_install(tmp_path / "user", only(tmp_path, "dist/*.whl"))
    bundled = only(tmp_path, "user/lib/**/libold*.so")
    script = f"""from importlib import machinery, util
spec = util.spec_from_loader("_core", machinery.ExtensionFileLoader("_core", "{bundled}"))
exit(util.module_from_spec(spec).probe())"""
    run(*stand_in_gpu("gfx90a", tmp_path / "log"), python, "-c", script)
