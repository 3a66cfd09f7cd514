"""The examples that package llama.cpp and cut ROCm 7 into components, on machines without ROCm."""

import re
import shutil

import pytest

from kit.programs import only, run
from kit.projects import write_config
from kit.rocm7 import build_root, developer_root, inside, install_for_user, on_stand_in, user_root
from kit.store import SOURCE
from kit.verifying import Report

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

# CMake package: its target, its header, and an expression that is 0 if a call works.
CONSUMERS = {
    "hip": ("hip::host", "hip/hip_runtime_api.h", "int n; return hipGetDeviceCount(&n) || n != 1;"),
    "rocblas": ("roc::rocblas", "rocblas/rocblas.h", "rocblas_handle h; return rocblas_create_handle(&h);"),
    "hipblaslt": (
        "roc::hipblaslt",
        "hipblaslt/hipblaslt.h",
        "hipblasLtHandle_t h; return hipblasLtCreate(&h);",
    ),
    "miopen": ("MIOpen", "miopen/miopen.h", "miopenHandle_t h; return miopenCreate(&h);"),
}


def build_example(rockpack7, work, name):
    folder = shutil.copytree(SOURCE / "examples" / name, work / name)
    rockpack7(folder, "build", "--verify", "static")
    return folder / "dist"


@pytest.fixture(scope="module")
def llama(rockpack7, work):
    return build_example(rockpack7, work, "llama-cpp")


@pytest.fixture(scope="module")
def split(rockpack7, work):
    return build_example(rockpack7, work, "split-rocm7")


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_llama_cpp_lists_the_gpu(llama, tmp_path, format):
    prefix = install_for_user(format, llama, tmp_path / "env", "llama-cpp-rocm")
    user = on_stand_in(user_root(), tmp_path, "gfx1100", tmp_path / "log")
    assert "ROCm0" in run(*user, prefix / "bin/llama-cli", "--list-devices").stdout


def test_llama_cpp_dispatches_on_hip_6_4(llama, rockpack7):
    report = Report(rockpack7(llama.parent, "verify", only(llama, "*.whl"), "--level", "dispatch", "--json"))
    assert report.check("start")["summary"].startswith("HIP 6.4")
    assert report.check("call: rocblas")["outcome"] == "passed"


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_cmake_projects_build_against_the_components(split, tmp_path, format):
    prefix = install_for_user(format, split, tmp_path / "env", "my-rocm-devel")
    developer = on_stand_in(developer_root(), tmp_path, "gfx1100", tmp_path / "log")
    for name, (target, header, body) in CONSUMERS.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "user.cc").write_text(f"#include <{header}>\nint main() {{ {body} }}")
        (tmp_path / name / "CMakeLists.txt").write_text(f"""
            cmake_minimum_required(VERSION 3.21)
            project(user CXX)
            find_package({name} REQUIRED)
            find_package(hip REQUIRED)
            add_executable(user user.cc)
            target_link_libraries(user {target} hip::host)""")
        tools = inside(developer_root(), tmp_path)
        run(*tools, "cmake", "-S", name, "-B", f"{name}/build", f"-DCMAKE_PREFIX_PATH={prefix}")
        run(*tools, "cmake", "--build", f"{name}/build")
        run(*developer, f"{name}/build/user")
    run(*developer, f"PATH={prefix}/bin:/usr/bin", "which", "hipcc", status=1)


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_the_tools_say_what_they_did_unpackaged(split, tmp_path, format):
    """There is no driver, so each gets as far as saying so."""
    prefix = install_for_user(format, split, tmp_path / "env", "my-rocm-tools")
    for tool in ["rocminfo", "rocm-smi", "amd-smi"]:
        before = run(*inside(build_root(), tmp_path), tool, status=None)
        after = run(*inside(user_root(), tmp_path), prefix / "bin" / tool, status=before.returncode)
        assert (after.stdout, after.stderr) == (before.stdout, before.stderr)


@pytest.mark.parametrize(("component", "soname"), [("hip-runtime", "7"), ("hip-runtime@6", "6")])
def test_a_component_takes_one_of_two_hips(rockpack7, tmp_path, component, soname):
    write_config(tmp_path, {"name": "runtime", "components": [component]}, rocm="/usr")
    plan = rockpack7(tmp_path, "build", "--dry-run").stdout
    assert set(re.findall(r"lib(?:amdhip64|hiprtc)\.so\.(\d)", plan)) == {soname}


def test_hipblaslts_headers_alone_are_refused(rockpack7, tmp_path):
    devel = {"name": "devel", "components": ["hip-runtime-devel", "hipblaslt-devel"]}
    runtime = {"name": "runtime", "components": ["hip-runtime", "hipblaslt"]}
    write_config(tmp_path, runtime, devel, rocm="/usr", gpus=["gfx1100"])
    assert "add hipblas-common-devel" in rockpack7(tmp_path, "build", "--dry-run", status=3).stderr
