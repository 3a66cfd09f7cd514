"""Extensions that are built against made-up files, laid out as AMD's and PyTorch's wheels are."""

import os

import pytest

from kit.clients import client, pip_install
from kit.device_code import bundle, fat_library, kpack_archive, kpack_library, tensile_index
from kit.programs import only, run
from kit.projects import bundled, errors_in, plans, write_config
from kit.sandbox import hiding, probe
from kit.wheels import compile_library, compile_module, library, write_wheel

NATIVE = "py3-none-linux_x86_64"
HIP = 'extern "C" int hipCalls() { static int calls = 0; return ++calls; }'
CALLS = 'extern "C" int hipCalls();'


def requires(*requirements):
    return "".join(f"Requires-Dist: {each}\n" for each in requirements)


def names_required(plan):
    return sorted(each.split()[0].split("=")[0].split(">")[0] for each in plan["requirements"])


def bundled_libraries(plan):
    return [path for path in bundled([file["path"] for file in plan["files"]]) if ".so" in path]


@pytest.fixture(scope="module")
def torch(tmp_path_factory):
    """pytorch.org's: HIP has a version in its SONAME alone, and torch needs it without one."""
    work = tmp_path_factory.mktemp("torch")
    hip = compile_library(work / "libamdhip64.so", HIP, "-Wl,-soname,libamdhip64.so.5")
    source = CALLS + 'extern "C" int torch_calls() { return hipCalls(); }'
    own = compile_library(work / "libtorch_hip.so", source, hip, "-Wl,-soname,libtorch_hip.so,-rpath,$ORIGIN")
    run(client("patchelf"), "--replace-needed", "libamdhip64.so.5", "libamdhip64.so", own)
    files = {f"torch/lib/{file.name}": file.read_bytes() for file in (hip, own)}
    files["torch/__init__.py"] = (
        b"import ctypes\nctypes.CDLL(__path__[0] + '/lib/libtorch_hip.so', ctypes.RTLD_GLOBAL)"
    )
    return pip_install(work / "env", write_wheel(work / "wheels", "torch", None, files, tag=NATIVE))


@pytest.mark.parametrize("mode", ["bundle", "depend"])
@pytest.mark.parametrize("has_rpath", [False, True])
def test_an_extension_for_torch_uses_torchs_hip(rockpack, torch, tmp_path, mode, has_rpath):
    folder = only(torch.parents[1], "lib/*/site-packages/torch/lib")
    link = [f"-L{folder}", "-ltorch_hip", "-lamdhip64", *([f"-Wl,-rpath,{folder}"] if has_rpath else [])]
    module = compile_module(
        tmp_path, CALLS + 'extern "C" int torch_calls();', "(torch_calls(), hipCalls())", *link
    )
    init = {"ext/__init__.py": b"import torch\nfrom ._core import probe\n"}
    wheel = write_wheel(tmp_path, "ext", module, init, metadata=requires("torch"))
    flags = ["--python", torch, *(["--runtime", mode] if mode != "bundle" else [])]
    assert bundled_libraries(*plans(wheel, *flags)) == []
    rockpack("build", wheel, *flags)
    python = pip_install(tmp_path / "env", "-f", torch.parents[2] / "wheels", only(tmp_path, "dist/*.whl"))
    assert probe(python, "ext", *hiding(torch.parents[1])) == 2


def test_another_torch_in_the_loaders_way_is_not_taken_for_the_required_one(torch, tmp_path):
    folder = only(torch.parents[1], "lib/*/site-packages/torch/lib")
    other = library(
        tmp_path / "system", "libtorch_hip.so.2.14", 'extern "C" int torch_calls() { return 0; }'
    )[0]
    other.with_name("libtorch_hip.so").symlink_to(other.name)
    module = compile_module(
        tmp_path, 'extern "C" int torch_calls();', "torch_calls()", f"-L{folder}", "-ltorch_hip"
    )
    wheel = write_wheel(tmp_path, "ext", module, metadata=requires("torch"))
    (plan,) = plans(wheel, "--python", torch, env={"LD_LIBRARY_PATH": other.parent})
    assert bundled_libraries(plan) == []
    assert "torch>=1.0" in [each.replace(" ", "") for each in plan["requirements"]]


@pytest.fixture(scope="module")
def sdk(tmp_path_factory):
    """AMD's: torch requires rocm[libraries], whose kernels are in a distribution for each GPU."""
    work = tmp_path_factory.mktemp("sdk")
    reader = library(work, "librocm_kpack.so.0", "")[0]
    hip = library(work, "libamdhip64.so.7", HIP, "-Wl,--no-as-needed,-rpath,$ORIGIN", reader)[0]
    comgr = library(work, "libamd_comgr.so.3", "")[0]
    rocblas = kpack_library(
        work / "librocblas.so.5", "../.kpack/blas_@GFXARCH@.kpack", "-Wl,-soname,librocblas.so.5"
    )
    contents = {
        "rocm_sdk_core": {
            f"_rocm_sdk_core/lib/{file.name}": file.read_bytes() for file in (reader, hip, comgr)
        },
        "rocm_sdk_libraries": {"_rocm_sdk_libraries/lib/librocblas.so.5": rocblas.read_bytes()},
        "rocm_sdk_devel": {},
    }
    for gpu in ("gfx90a", "gfx942"):
        contents[f"rocm_sdk_device_{gpu}"] = {
            f"_rocm_sdk_libraries/.kpack/blas_{gpu}.kpack": kpack_archive(gpu, ["lib/librocblas.so.5#0"]),
            f"_rocm_sdk_libraries/lib/rocblas/library/TensileLibrary_lazy_{gpu}.dat": tensile_index(),
        }
    for name, files in contents.items():
        write_wheel(work / "wheels", name, None, files, tag=NATIVE)
    rocm = requires("rocm-sdk-core", 'rocm-sdk-libraries; extra == "libraries"')
    write_wheel(work / "wheels", "rocm", None, tag=NATIVE, metadata=rocm)
    write_wheel(work / "wheels", "torch", None, tag=NATIVE, metadata=requires("rocm[libraries]"))
    pip_install(work / "env", "--no-deps", *work.glob("wheels/*"))

    # On first use, the devel package links the libraries into its own folder and lists them with no hash.
    site = only(work, "env/lib/*/site-packages")
    (site / "_rocm_sdk_devel/lib").mkdir(parents=True)
    with open(site / "rocm_sdk_devel-1.0.dist-info/RECORD", "a") as record:
        for file in [*site.glob("_rocm_sdk_core/lib/*"), *site.glob("_rocm_sdk_libraries/lib/*.so*")]:
            for name in (file.name, file.name.rpartition(".")[0]):
                os.link(file, site / "_rocm_sdk_devel/lib" / name)
                record.write(f"_rocm_sdk_devel/lib/{name},,\n")
    return work


def extension_in(sdk, work, *requirements, has_rpath=True):
    folder = only(sdk, "env/lib/*/site-packages/_rocm_sdk_devel/lib")
    link = [
        "-Wl,--no-as-needed",
        f"-L{folder}",
        "-lamdhip64",
        "-lrocblas",
        *[f"-Wl,-rpath,{folder}"] * has_rpath,
    ]
    kernels = {"ext/libkernels.so": fat_library(work / "k.so", [bundle("gfx90a", "gfx1100")]).read_bytes()}
    module = compile_module(work, CALLS, "hipCalls()", *link)
    return write_wheel(work, "ext", module, kernels, metadata=requires(*requirements))


@pytest.mark.parametrize("has_rpath", [False, True])
def test_an_extension_built_against_devel_needs_only_the_runtime(rockpack, sdk, tmp_path, has_rpath):
    arguments = [
        extension_in(sdk, tmp_path, "torch", has_rpath=has_rpath),
        "--python",
        sdk / "env/bin/python",
    ]
    (plan,) = plans(*arguments)
    assert bundled_libraries(plan) == [] and "rocm-sdk-devel" not in names_required(plan)
    assert "requires no package that holds ROCm's kernels" in rockpack("build", *arguments).stderr
    python = pip_install(tmp_path / "env", "-f", sdk / "wheels", only(tmp_path, "dist/*.whl"))
    assert probe(python, "ext", *hiding(sdk / "env")) == 1


def test_a_named_gpu_requires_its_device_package(rockpack, sdk, tmp_path):
    arguments = [extension_in(sdk, tmp_path, "torch"), "--python", sdk / "env/bin/python"]
    required = names_required(*plans(*arguments, "--gpu", "gfx90a"))
    assert [name for name in required if "device" in name] == ["rocm-sdk-device-gfx90a"]
    assert "kernels" not in rockpack("build", *arguments, "--gpu", "gfx90a").stderr

    said = rockpack("build", *arguments, "--gpu", "gfx1100", status=3).stderr
    assert errors_in(said) == ["ext requires no package that holds ROCm's kernels for gfx1100"]


def test_a_component_ships_hard_links_once(sdk, tmp_path):
    tree = only(sdk, "env/lib/*/site-packages/_rocm_sdk_devel")
    (plan,) = plans(
        write_config(tmp_path, {"name": "rt", "components": ["hip-runtime"]}, rocm=tree, formats=["conda"])
    )
    copies = [file["path"] for file in plan["files"] if "libamdhip64" in file["path"] and file["size"] > 5000]
    assert copies == ["lib/libamdhip64.so.7"]


@pytest.mark.parametrize(
    "name", ["liborigami.so.1", "libhipdnn_backend.so", "libhipfile.so.0", "librpp.so.2"]
)
def test_rocms_newer_libraries_are_left_to_the_system_too(tmp_path, name):
    module = compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", *library(tmp_path / "lib", name, ""))
    wheel = write_wheel(tmp_path, "ext", module)
    assert [file for file in plans(wheel)[0]["files"] if file["path"].endswith("/" + name)]
    assert bundled_libraries(*plans(wheel, "--runtime", "system")) == []


def test_rccl_brings_what_it_opens_and_what_that_opens(tmp_path):
    for name in ["libhsa-runtime64.so.1", "librocdxg.so", "libamd_smi.so.26", "libdrm_amdgpu.so.1"]:
        library(tmp_path / "lib", name, "", "-Wl,-rpath,$ORIGIN")
    rccl = library(tmp_path / "lib", "librccl.so.1", "", "-Wl,-rpath,$ORIGIN")
    (plan,) = plans(
        write_wheel(tmp_path, "ext", compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", *rccl))
    )
    assert {"lib/librocdxg.so", "lib/libamd_smi.so", "lib/libdrm_amdgpu.so.1"} <= set(bundled_libraries(plan))
