"""A library that --split-gpus has split brings its device code into a package that bundles it."""

import pytest

from kit.clients import micromamba_install, uv_install
from kit.device_code import bundle, compressed, embedded_payloads, payloads_of, registering_library
from kit.programs import ROCKPACK, dynamic_entries, only, run
from kit.projects import errors_in, write_config
from kit.sandbox import hiding
from kit.splitting import GPUS, errors_on
from kit.wheels import KERNEL, compile_library, compile_module, names_in, unzip, write_wheel

STATIC = ("--runtime", "system", "--verify", "static")


def split_prefix(folder):
    write_config(folder, {"name": "work", "files": {"lib/libwork.so": "lib/libwork.so"}}, gpus=GPUS)
    run(ROCKPACK, "build", "--split-gpus", "--format", "conda,wheel", *STATIC, "-o", "work", cwd=folder)
    (folder / "rockpack.yaml").unlink()
    return folder / "work"


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    folder = tmp_path_factory.mktemp("work")
    source = KERNEL + 'extern "C" int work() { return launch(); }'
    compile_library(folder / "lib/libwork.so", source, "-Wl,-soname,libwork.so", gpus=GPUS)
    return split_prefix(folder)


def wheel_over(work, folder, *names):
    prefix = micromamba_install(folder / "env", work / "conda", *names, conda_forge=False)
    link = [prefix / "lib/libwork.so", f"-Wl,-rpath,{prefix}/lib"]
    return write_wheel(folder, "pkg", compile_module(folder, 'extern "C" int work();', "work()", *link))


@pytest.mark.parametrize(
    ("flags", "wanted", "gpus"),
    [
        ([], "pkg", "gfx90a,gfx1030"),
        (["--gpu", "gfx1030", "--strip"], "pkg", "gfx1030"),
        (["--gpu", "gfx90a,gfx1030", "--split-gpus"], "pkg[device-all]", "gfx90a,gfx1030"),
    ],
)
def test_it_launches_without_its_own_packages(rockpack, work, tmp_path, flags, wanted, gpus):
    wheel = wheel_over(work, tmp_path, "work-device-gfx90a", "work-device-gfx1030")
    assert "warning" not in rockpack("build", wheel, *flags, "--runtime", "system").stderr
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", wanted)
    assert errors_on(python, gpus, under=hiding(tmp_path / "env")) == [0] * len(gpus.split(","))
    loaders = [name for name in names_in(only(tmp_path, "dist/pkg-*.whl")) if "librockpack_device" in name]
    assert bool(loaders) == ("--split-gpus" in flags)


def test_a_library_of_an_installed_wheel_can_be_included(rockpack, work, tmp_path):
    uv_install(tmp_path / "env", "-f", work, "work[device-gfx90a]")
    library = only(tmp_path, "env/lib/**/libwork.so")
    link = [library, f"-Wl,-rpath,{library.parent}"]
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, 'extern "C" int work();', "work()", *link))
    rockpack("build", wheel, "--include", "libwork.so", *STATIC)
    python = uv_install(tmp_path / "venv", "--no-deps", only(tmp_path, "dist/*.whl"))
    assert errors_on(python, "gfx90a", under=hiding(tmp_path / "env")) == [0]


def test_a_gpu_whose_package_is_not_installed_is_a_hole(rockpack, work, tmp_path):
    wheel = wheel_over(work, tmp_path, "work-device-gfx90a")
    (error,) = errors_in(rockpack("build", wheel, "--gpu", "gfx90a,gfx906", *STATIC, status=3).stderr)
    assert "libwork" in error and "has no device code for gfx906" in error


def test_with_no_device_package_the_build_says_why_it_stops(rockpack, work, tmp_path):
    said = rockpack("build", wheel_over(work, tmp_path, "work"), *STATIC, status=1).stderr
    assert "libwork.so cannot be bundled without its device code" in said


@pytest.mark.parametrize("version", [0, 3])
def test_each_bundle_gets_its_own_code_back(rockpack, tmp_path, version):
    bundles = [bundle(*GPUS, seed=seed) for seed in range(3)]
    stored = [compressed(each, version, "zstd") if version else each for each in bundles]
    registering_library(tmp_path / "lib/libwork.so", stored, "-Wl,-soname,libwork.so")
    names = [f"work-device-{gpu}" for gpu in GPUS]
    prefix = micromamba_install(tmp_path / "env", split_prefix(tmp_path) / "conda", *names, conda_forge=False)
    link = ["-Wl,--no-as-needed", prefix / "lib/libwork.so", f"-Wl,-rpath,{prefix}/lib"]
    rockpack("build", write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", *link)), *STATIC)
    library = only(unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out"), "**/libwork*")
    assert list(embedded_payloads(library)) == [payloads_of(each) for each in bundles]
    assert not [name for name in dynamic_entries(library, "NEEDED") if "rockpack" in name]
