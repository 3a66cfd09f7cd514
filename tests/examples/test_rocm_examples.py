"""The quickstart, and Debian's ROCm cut into packages."""

import shutil

import pytest

from kit.clients import micromamba_install, pip_install
from kit.programs import ROCKPACK, only, run
from kit.sandbox import LIBRARIES, stand_in_gpu, without_rocm
from kit.store import SOURCE

EXAMPLES = SOURCE / "examples"
MAPPED_RUNTIMES = """
import hello_hip
hello_hip.scale(1, 2)
print(*{line.split()[-1] for line in open("/proc/self/maps") if "libamdhip64.so." in line}, sep="\\n")
"""


def test_the_quickstart_ends_with_a_signed_channel_and_an_import(tmp_path):
    output = run(
        EXAMPLES / "quickstart.sh", tmp_path, env={"ROCKPACK": ROCKPACK, "PATH": "/usr/bin:/bin"}
    ).stdout
    assert "hello_hip imported" in output
    for pattern in ["simple/*/*.whl", "conda/linux-64/*.conda"]:
        assert only(tmp_path / "quickstart-channel", pattern + ".sigstore.json")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    work = tmp_path_factory.mktemp("split")
    shutil.copy(EXAMPLES / "split-rocm/rockpack.yaml", work)
    run(EXAMPLES / "hello_hip/build.sh", work / "wheels")
    run(ROCKPACK, "build", "--python", "/usr/bin/python3", cwd=work)
    return work / "dist"


def install(format, dist, prefix, name):
    if format == "wheel":
        pip_install(prefix, "--find-links", dist, name)
    else:
        micromamba_install(prefix, dist / "conda", name, "python=3.12")
    return prefix


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_the_extension_installs_by_name_and_dispatches_through_one_runtime(dist, tmp_path, format):
    prefix = install(format, dist, tmp_path / "env", "hello-hip")
    gpu = stand_in_gpu("gfx90a", tmp_path / "log")
    (runtime,) = run(*without_rocm(), *gpu, prefix / "bin/python", "-I", "-c", MAPPED_RUNTIMES).stdout.split()
    assert runtime.startswith(str(prefix))
    assert "scale_kernel" in (tmp_path / "log").read_text()
    assert only(dist, "hello_hip*.whl").stat().st_size < 100_000


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_a_cmake_project_finds_hip_in_the_devel_package(dist, tmp_path, format):
    prefix = install(format, dist, tmp_path / "env", "my-rocm-devel")
    (tmp_path / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.21)
        project(user CXX)
        find_package(hip REQUIRED)
        find_package(rocrand REQUIRED)
        add_executable(user user.cc)
        target_link_libraries(user hip::host roc::rocrand)""")
    (tmp_path / "user.cc").write_text("""
        #include <hip/hip_runtime_api.h>
        #include <rocrand/rocrand.h>
        int main() {
          int devices = 0, version = 0;
          return hipGetDeviceCount(&devices) || rocrand_get_version(&version) || devices != 1;
        }""")
    headers = [LIBRARIES.parents[1] / "include" / name for name in ["hip", "hsa", "rocrand"]]
    bare = without_rocm(*headers, LIBRARIES / "cmake", LIBRARIES / "amdgcn", LIBRARIES.parent / "cmake")
    run(
        *bare,
        "cmake",
        "-G",
        "Ninja",
        "-S",
        tmp_path,
        "-B",
        tmp_path / "build",
        f"-DCMAKE_PREFIX_PATH={prefix}",
    )
    run(*bare, "cmake", "--build", tmp_path / "build")
    run(*bare, *stand_in_gpu("gfx90a", tmp_path / "log"), tmp_path / "build/user")
