"""Packages that are cut from a ROCm tree."""

import shutil

import pytest

from kit.clients import environment, micromamba_install, pip_install
from kit.conda import write_files
from kit.projects import errors_in, plans, write_config
from kit.wheels import library

PARTS = [
    {"name": "runtime", "components": ["hip-runtime"]},
    {"name": "devel", "components": ["hip-runtime-devel"]},
]


def test_only_runtime_and_devel_components_need_no_device_code(rockpack, tmp_path):
    library(tmp_path / "rocm/lib", "libhsa-runtime64.so.1", "")
    (tmp_path / "rocm/include/hip").mkdir(parents=True)
    (tmp_path / "rocm/include/hip/hip_runtime.h").write_text("")
    write_config(tmp_path, *PARTS, rocm="rocm", gpus=["gfx90a", "gfx942"])
    rockpack("build", "--each-gpu", "--verify", "static")
    assert len(list(tmp_path.glob("dist/gfx*/*.whl"))) == 4
    rockpack("verify", "--level", "static")

    write_config(tmp_path, {"name": "same", "files": {"rocm/include/": "include"}}, gpus=["gfx90a"])
    assert "has no device code" in rockpack("build", status=3).stderr


def test_a_conda_prefix_is_cut_into_runtime_and_devel(rockpack, tmp_path):
    keys = {"rocm": environment("hip63"), "formats": ["conda"], "gpus": ["gfx90a"]}
    # This prefix has HSA's headers but not HIP's.
    write_config(tmp_path, *PARTS, **keys)
    assert "looked for include/hip" in rockpack("build", status=1).stderr

    hsa = {
        "name": "hsa",
        "libraries": ["libhsa-runtime64.so*"],
        "devel": ["include/hsa", "{lib}/cmake/hsa-*"],
    }
    devel = {"name": "devel", "components": ["hsa-devel"]}
    config = write_config(tmp_path, PARTS[0], devel, rules={"components": [hsa]}, **keys)
    runtime, devel = plans(config)
    held = [file["path"] for file in runtime["files"]]
    assert {"lib/libamdhip64.so.6", "lib/libamd_comgr.so.2", "lib/libhsa-runtime64.so.1"} <= set(held)
    assert [path for path in held if "libLLVM" in path and ".libs/" in path]
    assert not [path for path in held if path.startswith("include/")]
    held = {file["path"] for file in devel["files"]}
    assert {
        "include/hsa/hsa.h",
        "lib/cmake/hsa-runtime64/hsa-runtime64Targets.cmake",
        "lib/libhsa-runtime64.so",
    } <= held
    assert [each for each in devel["requirements"] if each.startswith("runtime ==1.0")]


def devel_tree(folder):
    library(folder / "rocm/lib", "libhsa-runtime64.so.1", "")
    calls = """
        if(WIN32)
          find_dependency(dlfcn-win32)
        endif()
        find_dependency(Threads)
        find_dependency(rocprim)"""
    files = {
        "include/hip/hip_runtime.h": "",
        "include/hipcub/hipcub.hpp": "",
        "include/rocprim/rocprim.hpp": "",
        "share/cmake/hipcub/hipcub-config.cmake": calls,
        "share/cmake/rocprim/rocprim-config.cmake": "",
        "bin/hipcc": "#!/bin/sh\n",
    }
    (write_files(folder / "rocm", files) / "bin/hipcc").chmod(0o755)


def test_a_devel_packages_cmake_dependencies_must_be_met(rockpack, tmp_path):
    devel_tree(tmp_path)
    hipcub = {"name": "cub", "components": ["hipcub"]}
    write_config(tmp_path, hipcub, rocm="rocm")
    said = rockpack("build", status=3).stderr
    assert len(errors_in(said)) == 1 and "add rocprim-devel" in said and "warning" not in said

    config = write_config(tmp_path, hipcub, {"name": "prim", "components": ["rocprim-devel"]}, rocm="rocm")
    assert [plan["requirements"] for plan in plans(config) if plan["name"] == "cub"] == [["prim==1.0"]]


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_a_hipcc_that_cannot_run_does_not_shadow_the_real_one(rockpack, tmp_path, format):
    devel_tree(tmp_path)
    write_config(tmp_path, *PARTS, rocm="rocm", formats=[format])
    rockpack("build", "--verify", "static")
    if format == "wheel":
        pip_install(tmp_path / "env", *tmp_path.glob("dist/*.whl"))
    else:
        micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "devel")
    assert shutil.which("hipcc", path=f"{tmp_path}/env/bin:/usr/bin") == "/usr/bin/hipcc"
