"""Data that ROCm's libraries find beside themselves, and names that they open without a version."""

import pytest

from kit.clients import micromamba_install, pip_install, uv_install
from kit.device_code import code_object
from kit.programs import only
from kit.projects import bundled, planned_paths, plans, write_config
from kit.sandbox import hiding, probe, without_rocm
from kit.wheels import compile_module, compile_program, library, write_wheel

# Library: files relative to its folder, and where they belong in the package.
DATA = {
    "librocblas.so.4": ["rocblas/library/gfx90a/Kernels.dat", "rocblas/2.47.0/library/TensileLibrary.dat"],
    "libhipblaslt.so.0": ["hipblaslt/library/TensileLibrary_lazy_gfx90a.dat"],
    "libhipsparselt.so.0": ["hipsparselt/library/TensileLibrary_gfx942.dat"],
    "libMIOpen.so.1": ["../share/miopen/db/gfx90878.HIP.fdb.txt"],
    "librccl.so.1": ["../share/rccl/msccl-algorithms/allreduce.xml"],
    "librocfft.so.0": ["rocfft/rocfft_kernel_cache.db"],
    "libaotriton_v2.so": ["aotriton.images/amd-gfx90a/flash/attn_fwd.aks2"],
    "libhiprtc.so.6": ["amdgcn/bitcode/ocml.bc"],
}
LAYOUTS = {"opt": "opt/rocm/lib", "debian": "usr/lib/x86_64-linux-gnu", "conda": "env/lib"}


def needing(work, *links):
    return write_wheel(work, "pkg", compile_module(work, "", "7", "-Wl,--no-as-needed", *links))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_data_comes_along_in_its_shape(tmp_path, layout):
    folder = tmp_path / LAYOUTS[layout]
    library(folder, "libhsa-runtime64.so.1", "")
    library(folder, "libamd_comgr.so.3", "")
    links = [flag for name in DATA for flag in library(folder, name, "")]
    files = [file for files in DATA.values() for file in files]
    for file in [*files, "unrelated/file.dat"]:
        path = folder / (f"../{file}" if layout == "debian" and file.startswith("..") else file)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(file)

    paths = bundled(planned_paths(needing(tmp_path, *links)))
    expected = [file[3:] if file.startswith("..") else f"lib/{file}" for file in files]
    assert sorted(path for path in paths if ".so" not in path) == sorted(expected)


def test_therocks_own_system_libraries_are_found_in_its_tree(tmp_path):
    tree = tmp_path / "therock"
    numa = library(tree / "lib/rocm_sysdeps/lib", "librocm_sysdeps_numa.so.1", "")[0]
    rocrand = library(tree / "lib", "librocrand.so.9", "", "-Wl,--no-as-needed", numa)[0]
    paths = bundled(planned_paths(needing(tmp_path, rocrand), "--rocm", tree))
    assert paths == ["lib/librocm_sysdeps_numa.so.1", "lib/librocrand.so.9"]


def test_rocffts_helper_program_runs_from_the_package(rockpack, tmp_path):
    work = tmp_path / "work"
    answer = library(work / "elsewhere", "libanswer.so.1", 'extern "C" int answer() { return 7; }')
    helper = 'extern "C" int answer(); int main() { return answer(); }'
    compile_program(work / "rocm/lib/rocfft/1.0.30/rocfft_rtc_helper", helper, *answer)
    source = """
        #include <dlfcn.h>
        #include <spawn.h>
        #include <sys/wait.h>
        #include <filesystem>
        extern "C" int run_helper() {
          Dl_info self;
          dladdr(reinterpret_cast<void*>(&run_helper), &self);
          auto folder = std::filesystem::path(self.dli_fname).parent_path();
          std::string path = folder / "rocfft/1.0.30/rocfft_rtc_helper";
          char* arguments[] = {path.data(), nullptr};
          int child = 0, status = 0;
          if (posix_spawn(&child, path.c_str(), nullptr, nullptr, arguments, nullptr)) return -1;
          waitpid(child, &status, 0);
          return WEXITSTATUS(status);
        }"""
    link = library(work / "rocm/lib", "librocfft.so.0", source)
    rockpack(
        "build",
        write_wheel(work, "pkg", compile_module(work, 'extern "C" int run_helper();', "run_helper()", *link)),
    )
    assert probe(uv_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl")), "pkg", *hiding(work)) == 7


def test_a_name_without_a_version_opens_the_one_real_library(rockpack, tmp_path):
    work = tmp_path / "work"
    hsa = library(
        work, "libhsa-runtime64.so.1", 'extern "C" int hsa_next() { static int n = 5; return ++n; }'
    )
    source = """
        #include <dlfcn.h>
        extern "C" int rccl_next() {
          void* hsa = dlopen("libhsa-runtime64.so", RTLD_NOW);
          return hsa ? reinterpret_cast<int (*)()>(dlsym(hsa, "hsa_next"))() : -1;
        }"""
    # A second copy would count from 5 again.
    declarations = 'extern "C" int hsa_next(); extern "C" int rccl_next();'
    module = compile_module(
        work, declarations, "(hsa_next(), rccl_next())", *hsa, *library(work, "librccl.so.1", source)
    )
    rockpack("build", write_wheel(work, "pkg", module))
    assert probe(uv_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl")), "pkg", *hiding(work)) == 7
    assert only(tmp_path / "venv", "**/libhsa-runtime64.so").stat().st_size < 2000


def test_of_two_installed_comgrs_the_one_that_hip_names_is_taken(tmp_path):
    for version in (2, 3):
        library(tmp_path, f"libamd_comgr.so.{version}", "")
    hip = library(tmp_path, "libamdhip64.so.9", 'const char* name() { return "libamd_comgr.so.2"; }')
    assert [path for path in bundled(planned_paths(needing(tmp_path, *hip))) if "comgr" in path] == [
        "lib/libamd_comgr.so.2"
    ]


@pytest.mark.parametrize("format", ["wheel", "conda"])
@pytest.mark.parametrize("opener", ["python", "native"])
def test_the_users_code_gets_the_bundled_rocm_by_a_name_with_no_version(rockpack, tmp_path, format, opener):
    work = tmp_path / "work"
    smi = library(work, "libamd_smi.so.26", 'extern "C" int next() { static int n = 5; return ++n; }')
    declarations = '#include <dlfcn.h>\nextern "C" int next();'
    opens = 'reinterpret_cast<int (*)()>(dlsym(dlopen("libamd_smi.so", RTLD_NOW), "next"))()'
    # A second copy would count from 5 again.
    module = compile_module(
        work, declarations, f"(next(), {opens})" if opener == "native" else "next()", *smi
    )
    code = b"import ctypes\nfrom . import _core\n"
    code += b"def probe(): _core.probe(); return ctypes.CDLL('libamd_smi.so').next()"
    wheel = write_wheel(work, "pkg", module, {"pkg/__init__.py": code} if opener == "python" else {})
    assert "warning" not in rockpack("build", wheel, "--format", format, "--verify", "load").stderr
    if format == "wheel":
        python = uv_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl"))
    else:
        python = (
            micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "pkg", "python=3.12") / "bin/python"
        )
    assert probe(python, "pkg", *hiding(work)) == 7


@pytest.mark.parametrize("name", ["libamd_comgr.so.3", "libamd_comgr.so"])
def test_comgr_is_found_through_therocks_loader(rockpack, tmp_path, name):
    if name.endswith("3"):
        library(tmp_path / "rocm/lib", "libamd_comgr.so.2", "")
    library(tmp_path / "rocm/lib", "libamd_comgr.so.3", 'extern "C" int seven() { return 7; }')
    source = """
        #include <dlfcn.h>
        int through_loader() {
          void* comgr = dlmopen(LM_ID_NEWLM, "libamd_comgr.so.3", RTLD_NOW);
          return comgr ? reinterpret_cast<int (*)()>(dlsym(comgr, "seven"))() : -1;
        }"""
    source = source.replace("libamd_comgr.so.3", name)
    link = library(tmp_path / "rocm/lib", "libamd_comgr_loader.so.1", source, "-Wl,-rpath,$ORIGIN")
    link = [
        "-Wl,--no-as-needed",
        *library(tmp_path / "rocm/lib", "libamdhip64.so.7", "", "-Wl,--no-as-needed", *link),
        *link,
    ]
    module = compile_module(tmp_path, "int through_loader();", "through_loader()", *link)
    rockpack("build", write_wheel(tmp_path, "pkg", module), "--verify", "load")
    python = pip_install(tmp_path / "env", only(tmp_path, "dist/*.whl"))
    assert probe(python, "pkg", *without_rocm(tmp_path / "rocm")) == 7


def tree_with_rocjitsu(work):
    folder = work / "rocm/lib"
    translator = library(folder, "librocjitsu_gfx1250_b0_to_a0.so.0", "")
    library(folder, "libhsa_hotswap_rocjitsu.so", "", "-Wl,--no-as-needed", *translator)
    store = work / "rocm/share/rocjitsu/translations/gfx1250-b0-a0/v1"
    store.mkdir(parents=True)
    (store / "0a1b.bin").write_bytes(b"translated")
    (store / "2c3d.bin").write_bytes(code_object("gfx1250"))
    runtime = library(folder, "libhsa-runtime64.so.1", "", "-Wl,-rpath,$ORIGIN")
    return runtime + library(folder, "librccl.so.1", "", "-Wl,-rpath,$ORIGIN")


@pytest.mark.parametrize(("gpus", "stored"), [((), 2), (("--gpu", "gfx1250"), 2), (("--gpu", "gfx942"), 0)])
def test_gfx1250s_translator_comes_along_with_its_store(tmp_path, gpus, stored):
    paths = bundled(planned_paths(needing(tmp_path, *tree_with_rocjitsu(tmp_path)), *gpus))
    assert {"lib/libhsa_hotswap_rocjitsu.so", "lib/librocjitsu_gfx1250_b0_to_a0.so.0"} <= set(paths)
    assert sum(path.startswith("share/rocjitsu/translations/") for path in paths) == stored


def test_data_that_two_components_read_is_in_one_package(tmp_path):
    tree_with_rocjitsu(tmp_path)
    library(tmp_path / "rocm/lib", "libamd_comgr.so.3", "")
    library(tmp_path / "rocm/lib", "libamdhip64.so.7", "")
    packages = [{"name": name, "components": [name]} for name in ["rccl", "hip-runtime"]]
    made = plans(write_config(tmp_path, *packages, rocm="rocm", formats=["conda"]))
    stored = {plan["name"]: sum("translations" in file["path"] for file in plan["files"]) for plan in made}
    assert stored == {"hip-runtime": 2, "rccl": 0}
