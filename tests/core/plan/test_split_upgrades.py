"""From one release of a host and its device packages to another, whose GPUs differ."""

import json
from collections import defaultdict

import pytest

from kit.clients import client, micromamba, micromamba_install, pip_install, uv_install
from kit.device_code import bundle, code_object
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.projects import write_config
from kit.splitting import INVALID_DEVICE_FUNCTION, build_split, launch
from kit.wheels import names_in

# What serves the gfx1100 serves it alone in the first, and then more and other GPUs.
RELEASES = {"1": ["gfx1100"], "2": ["gfx1100", "gfx1101", "gfx90a"], "3": ["gfx1100", "gfx90a"]}
STEPS = ["2", "3", "2", "1", "3", "1"]
RECORDS = (".dist-info", "conda-meta")


def files_for(gpus, seed):
    files = {f"kernels/gemm_{gpu}.hsaco": code_object(gpu, seed=seed) for gpu in gpus}
    files["fat/all.hipfb"] = bundle(*gpus, seed=seed)
    files["one/first.hsaco"] = bundle(*gpus) if len(gpus) > 1 else code_object(gpus[0])
    files["generic/gfx11-generic.hsaco"] = code_object("gfx11-generic", seed=seed)
    files["generic/gfx90a.hsaco"] = code_object("gfx90a", seed=seed)
    files |= {f"aotriton.images/amd-{group}/a.aks2": bytes([seed]) for group in ["gfx110x", "gfx90a"]}
    return files


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for version, gpus in RELEASES.items():
        for path, data in files_for(gpus, int(version)).items():
            (folder / version / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / version / path).write_bytes(data)
        package = {"name": "pkg", "files": {f"{version}/": "share"}}
        write_config(folder, package, version=version, gpus=gpus, split_gpus=True, formats=["wheel", "conda"])
        run(ROCKPACK, "build", "--verify", "static", cwd=folder)
    return folder / "dist"


def installed(prefix):
    """An installer's own records may differ, but not which of them there are."""
    folder = only(prefix, "lib/*/site-packages") if (prefix / "pyvenv.cfg").exists() else prefix
    return {
        str(path.relative_to(folder)): b"" if path.parent.name.endswith(RECORDS) else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.name != "REQUESTED"
    }


def change(installer, prefix, dist, *words):
    if installer == "micromamba":
        flags = ["-qy", "-p", prefix, "--override-channels", "-c", dist / "conda"]
        return run(micromamba(), "install", *flags, *words, env={"CONDA_PKGS_DIRS": f"{prefix}-pkgs"})
    flags = ["--python", prefix / "bin/python", "install", "--no-cache-dir"]
    if installer == "uv":
        return run(client("uv"), "pip", "install", *flags[:2], "--no-cache", "--no-index", "-f", dist, *words)
    return run(PYTHON, "-m", "pip", "--isolated", *flags, "--no-index", "-f", dist, *words)


def request(installer, gpu, version):
    return f"pkg-device-{gpu}={version}" if installer == "micromamba" else f"pkg[device-{gpu}]=={version}"


def install(installer, prefix, dist, *words):
    if installer == "micromamba":
        return micromamba_install(prefix, dist / "conda", *words, conda_forge=False)
    return (pip_install if installer == "pip" else uv_install)(prefix, "-f", dist, *words).parents[1]


def test_no_file_moves_to_another_package(dist):
    owners = defaultdict(set)
    for wheel in dist.glob("*.whl"):
        for path in names_in(wheel):
            owners[path].add(wheel.name.split("-")[0])
    assert {path: names for path, names in owners.items() if len(names) > 1} == {}
    assert {path.split("share/")[1]: names.pop() for path, names in owners.items() if "share/" in path} == {
        **{f"kernels/gemm_{gpu}.hsaco": f"pkg_device_{gpu}" for gpu in RELEASES["2"]},
        "fat/all.hipfb": "pkg_device_shared",
        "one/first.hsaco": "pkg_device_shared",
        "generic/gfx11-generic.hsaco": "pkg_device_gfx11_generic",
        "generic/gfx90a.hsaco": "pkg_device_gfx90a",
        "aotriton.images/amd-gfx110x/a.aks2": "pkg_device_gfx110x",
        "aotriton.images/amd-gfx90a/a.aks2": "pkg_device_gfx90a",
    }


@pytest.mark.parametrize("installer", ["pip", "uv", "micromamba"])
def test_upgrades_and_downgrades_leave_what_a_fresh_install_does(dist, tmp_path, installer):
    prefixes = {
        version: install(installer, tmp_path / version, dist, request(installer, "gfx1100", version))
        for version in RELEASES
    }
    fresh = {version: installed(prefix) for version, prefix in prefixes.items()}
    assert all(any(path.endswith("all.hipfb") for path in files) for files in fresh.values())
    for version in STEPS:
        change(installer, prefixes["1"], dist, request(installer, "gfx1100", version))
        assert installed(prefixes["1"]) == fresh[version], version


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_package_of_a_dropped_gpu_stays_and_can_be_removed_without_harm(dist, tmp_path, installer):
    fresh = installed(install(installer, tmp_path / "fresh", dist, "pkg[device-all]==3"))
    prefix = install(installer, tmp_path / "env", dist, "pkg[device-all]==2")
    change(installer, prefix, dist, "pkg[device-all]==3")
    assert installed(prefix).items() > fresh.items()
    run(client("uv"), "pip", "uninstall", "--python", prefix / "bin/python", "pkg-device-gfx1101")
    assert installed(prefix) == fresh


@pytest.fixture(scope="module")
def dropping(tmp_path_factory):
    """Release 2.0 has lost the gfx906."""
    folder = tmp_path_factory.mktemp("dropping")
    for version, gpus in [("1.0", "gfx906,gfx90a"), ("2.0", "gfx90a")]:
        build_split(folder, "--split-gpus", "--gpu", gpus, "--format", "wheel,conda", version=version)
    return folder / "dist"


LACKS = (
    "pkg: this release has no device package for this machine's gfx906, only for gfx90a; install a release"
)


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_an_extra_that_the_newest_release_lacks_is_explained(dropping, tmp_path, installer):
    python = install(installer, tmp_path / "env", dropping, "pkg[device-gfx906]==1.0") / "bin/python"
    assert "device-gfx906" in change(installer, tmp_path / "env", dropping, "-U", "pkg[device-gfx906]").stderr
    result = launch(python, "gfx906")
    assert result.stdout == f"{INVALID_DEVICE_FUNCTION}\n" and result.stderr.startswith(LACKS)
    # The old kernel files are still there, so it speaks up even beside a GPU that it serves.
    change(installer, tmp_path / "env", dropping, "pkg[device-gfx90a]")
    said = run(ROCKPACK, "run", "--gpu", "gfx90a,gfx906", "--", python, "-c", "import pkg").stderr
    assert "what is installed for that GPU is from another build" in said
    change(installer, tmp_path / "env", dropping, "pkg[device-gfx906]==1.0")
    assert launch(python, "gfx906").stdout == "0\n"


def test_a_device_package_that_micromamba_has_removed_is_explained(dropping, tmp_path):
    prefix = micromamba_install(tmp_path / "env", dropping / "conda", "pkg-device-gfx906", "python=3.12")
    change("micromamba", prefix, dropping, "pkg=2.0")
    assert [json.loads(file.read_text())["version"] for file in prefix.glob("conda-meta/pkg*")] == ["2.0"]
    assert launch(prefix / "bin/python", "gfx906").stderr == LACKS + " that has one\n"
