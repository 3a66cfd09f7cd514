"""Real HIP runtimes, from the installed package alone, dispatch a kernel to the stand-in GPU."""

import pytest

from kit.cases import case
from kit.clients import client, environment, micromamba_install, pip_install, uv_install
from kit.programs import ROCKPACK, only, run
from kit.sandbox import probe, stand_in_gpu, without_rocm


def dispatches(python, name, log, *hidden):
    returned = probe(python, name, *without_rocm(*hidden), *stand_in_gpu("gfx1030", log))
    return returned == 0 and "dispatch _Z5scalePff grid=64x1x1" in log.read_text()


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    dist = tmp_path_factory.mktemp("plain")
    run(ROCKPACK, "build", case("plain"), "--format", "wheel,conda", "--verify", "static", "-o", dist)
    return dist


@pytest.mark.parametrize("install", [pip_install, uv_install])
def test_the_wheel_dispatches(plain, tmp_path, install):
    assert dispatches(install(tmp_path / "venv", only(plain, "*.whl")), "plain", tmp_path / "log")


def test_the_conda_package_dispatches(plain, tmp_path):
    prefix = micromamba_install(tmp_path / "env", plain / "conda", "plain", "python=3.12")
    assert dispatches(prefix / "bin/python", "plain", tmp_path / "log")


def test_record_and_tag_hold_up_before_wheel_and_auditwheel(plain, tmp_path):
    wheel = only(plain, "*.whl")
    run(client("wheel"), "unpack", wheel, "-d", tmp_path)
    verdict = " ".join(run(client("auditwheel"), "show", wheel).stdout.split())
    assert f'is consistent with the following platform tag: "{wheel.stem.split("-")[-1]}"' in verdict


def test_without_comgr_there_is_no_gpu(rockpack, tmp_path):
    rockpack("build", case("plain"), "--exclude", "libamd_comgr*", "--verify", "static")
    python = uv_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl"))
    assert probe(python, "plain", *without_rocm(), *stand_in_gpu("gfx1030", tmp_path / "log")) == 100


def test_conda_forges_hip_dispatches_with_its_own_libstdcxx(rockpack, tmp_path):
    flags = ["--format", "wheel,conda", "--include", "libstdc++.so.6", "--verify", "static"]
    rockpack("build", case("kernel_hip63"), *flags)
    wheel = pip_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl"))
    conda = micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "kernel-hip63", "python=3.12")
    for python in [wheel, conda / "bin/python"]:
        assert dispatches(python, "kernel_hip63", python.with_name("log"), environment("hip63"))
    licenses = only(tmp_path / "venv", "**/licenses/bundled/hip-runtime-amd").rglob("LICENSE*")
    assert any("Advanced Micro Devices" in path.read_text() for path in licenses)
