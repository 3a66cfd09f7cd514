"""Unrepaired wheels: workloads on real ROCm, and one for each fault that has cost a release.

Each has a probe() that returns 7 when it works or, where it launches a kernel, HIP's error.
"""

import random
from collections.abc import Callable
from pathlib import Path

from kit import wheels
from kit.clients import environment
from kit.programs import only, run
from kit.store import made_once
from kit.wheels import KERNEL, compile_library, compile_module, library, write_wheel

GPUS = ("gfx1030", "gfx90a")
ROCRAND = (
    KERNEL
    + """
#include <rocrand/rocrand.h>
static int use_rocrand() { int version = 0; rocrand_get_version(&version); return version == 0; }
"""
)
ROCSPARSE = (
    ROCRAND
    + """
#include <rocsparse/rocsparse.h>
static int use_rocsparse() { rocsparse_mat_descr matrix; return rocsparse_create_mat_descr(&matrix); }
"""
)
USES_BOTH = """
#include <hip/hip_runtime_api.h>
#include <rocrand/rocrand.h>
#include <rocsparse/rocsparse.h>
static int use_both() {
  rocsparse_handle handle;
  rocrand_generator generator;
  unsigned* numbers;
  return rocsparse_create_handle(&handle) || hipMalloc(&numbers, 4096) ||
         rocrand_create_generator(&generator, ROCRAND_RNG_PSEUDO_PHILOX4_32_10) ||
         rocrand_generate(generator, numbers, 1024) || hipDeviceSynchronize();
}
"""
# Linking comgr outright makes every tool bundle the same files, so that timings compare.
COMGR = ("-Wl,--no-as-needed", "-lamd_comgr")

Contents = bytes | tuple[bytes, dict[str, bytes]]
CASES: dict[str, Callable[[Path], Contents]] = {}


def defines_case(make: Callable[[Path], Contents]) -> Callable[[Path], Contents]:
    CASES[make.__name__] = make
    return make


def case(name: str) -> Path:
    """The wheel of package `name`. It is shared, as are the libraries beside it: never write there."""
    recipe = CASES[name]

    def make(work: Path) -> None:
        contents = recipe(work)
        module, extra = contents if isinstance(contents, tuple) else (contents, {})
        write_wheel(work, name, module, extra)

    return only(made_once(f"inputs/{name}", make), "*.whl")


@defines_case
def plain(work: Path) -> Contents:
    return compile_module(work, ROCRAND, "use_rocrand() + launch()", "-lrocrand", gpus=GPUS)


@defines_case
def medium(work: Path) -> Contents:
    return compile_module(work, ROCRAND, "use_rocrand() + launch()", "-lrocrand", *COMGR, gpus=GPUS)


@defines_case
def large(work: Path) -> Contents:
    expression = "use_rocrand() + use_rocsparse() + launch()"
    return compile_module(work, ROCSPARSE, expression, "-lrocrand", "-lrocsparse", *COMGR, gpus=GPUS)


def many_files(work: Path, headers: int = 30_000, libraries: int = 300) -> dict[str, bytes]:
    """The shape of a framework's wheel: headers, and small libraries that need HIP."""
    generator = random.Random(1)
    sources = sorted(Path("/usr/include/hip").rglob("*.h"))
    lines = [line for source in sources for line in source.read_bytes().splitlines(keepends=True)]
    files = {}
    for i in range(headers):
        start = generator.randrange(len(lines) - 200)
        files[f"many/include/{i // 100}/{i}.h"] = b"".join(
            lines[start : start + generator.randrange(10, 200)]
        )
    source = 'extern "C" int hipInit(unsigned); int op() { return hipInit(0); }'
    operator = compile_library(work / "op.so", source, "-lamdhip64").read_bytes()
    return files | {f"many/ops/op{i}.so": operator for i in range(libraries)}


@defines_case
def many(work: Path) -> Contents:
    module = compile_module(work, ROCRAND, "use_rocrand() + launch()", "-lrocrand", *COMGR, gpus=GPUS)
    return module, many_files(work)


@defines_case
def kernel_only(work: Path) -> Contents:
    return compile_module(work, KERNEL, "launch()", gpus=GPUS)


@defines_case
def kernel_hip63(work: Path) -> Contents:
    """Linked against conda-forge's HIP 6.3, which needs a newer libstdc++ than Debian 12 has."""
    runtime = environment("hip63") / "lib"
    source = wheels.MODULE.format(declarations=KERNEL, expression="launch()")
    unit = wheels.compile_program(work / "core.o", source, "-c", "-fPIC", *wheels.PYTHON_FLAGS, gpus=GPUS)
    run("g++", "-shared", unit, "-o", work / "core.so", f"-L{runtime}", f"-Wl,-rpath,{runtime}", "-lamdhip64")
    return (work / "core.so").read_bytes()


@defines_case
def helper(work: Path) -> Contents:
    """No fault and no ROCm: one small library to bundle."""
    return uses_helper(work)


def uses_helper(work: Path, *flags: object) -> bytes:
    link = library(work / "lib", "libhelper.so.1", 'extern "C" int helper() { return 7; }')
    return compile_module(work, 'extern "C" int helper();', "helper()", *link, *flags)


@defines_case
def newer_headers(work: Path) -> Contents:
    """ROCm 6 headers rename hipGetDeviceProperties; the runtime is ROCm 5."""
    declarations = """
        extern "C" int hipGetDevicePropertiesR0600(void*, int);
        extern "C" int hipInit(unsigned);
        static char properties[4096];"""
    expression = "hipInit(0) + hipGetDevicePropertiesR0600(properties, 0)"
    return compile_module(work, declarations, expression, "-lamdhip64")


@defines_case
def wrong_variant(work: Path) -> Contents:
    link = library(work / "lib", "libsolver.so.2", 'extern "C" int queue_from_hip() { return 7; }')
    module = compile_module(work, 'extern "C" int queue_from_hip();', "queue_from_hip()", *link)
    library(work / "lib", "libsolver.so.2", 'extern "C" int queue_from_cuda() { return 7; }')
    return module


@defines_case
def hidden_template(work: Path) -> Contents:
    tensor = "namespace at { struct Tensor { template <class T> static int size(); }; int version(); }\n"
    definitions = """
        template <> int at::Tensor::size<unsigned char>() { return 7; }
        __attribute__((visibility("default"))) int at::version() { return 0; }"""
    link = library(work / "lib", "libtensor.so.1", tensor + definitions, "-fvisibility=hidden")
    return compile_module(work, tensor, "at::version() + at::Tensor::size<unsigned char>()", *link)


@defines_case
def missing_target(work: Path) -> Contents:
    return compile_module(work, KERNEL, "launch()", gpus=["gfx1030"])


@defines_case
def cpu_only(work: Path) -> Contents:
    return compile_module(work, "", "7")


@defines_case
def data_beside_library(work: Path) -> Contents:
    """A stand-in that finds its kernel index as rocBLAS does."""
    source = """
        #include <dlfcn.h>
        #include <filesystem>
        extern "C" int rocblas_has_index() {
          Dl_info self;
          dladdr(reinterpret_cast<void*>(&rocblas_has_index), &self);
          auto data = std::filesystem::path(self.dli_fname).parent_path() / "rocblas/library";
          return std::filesystem::exists(data / "TensileLibrary_lazy_gfx90a.dat") ? 7 : -1;
        }"""
    link = library(work / "rocm/lib", "librocblas.so.4", source)
    data = work / "rocm/lib/rocblas/library"
    data.mkdir(parents=True)
    for target in GPUS:
        # It is an empty MessagePack map.
        (data / f"TensileLibrary_lazy_{target}.dat").write_bytes(b"\x80")
    (data / "TensileLibrary_Type_SS_fallback.dat").write_text("shared by all targets")
    return compile_module(work, 'extern "C" int rocblas_has_index();', "rocblas_has_index()", *link)


@defines_case
def sibling_wheel(work: Path) -> Contents:
    return uses_helper(work, "-Wl,-rpath,$ORIGIN/../torch/lib")


@defines_case
def device_file(work: Path) -> Contents:
    module = uses_helper(work)
    source, output = work / "kernel.cl", work / "kernel.hsaco"
    source.write_text("kernel void fill(global int* x) { *x = 7; }")
    run("clang-15", "-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", source, "-o", output)
    return module, {"device_file/kernel_gfx90a.hsaco": output.read_bytes()}


@defines_case
def aborts(work: Path) -> Contents:
    source = "#include <cstdlib>\n__attribute__((constructor)) static void boom() { abort(); }"
    return compile_module(work, source, "7")


@defines_case
def hangs(work: Path) -> Contents:
    source = """
        #include <csignal>
        #include <unistd.h>
        __attribute__((constructor)) static void hang() { signal(SIGTERM, SIG_IGN); fork(); sleep(120); }"""
    return compile_module(work, source, "7")


@defines_case
def opens_host_library(work: Path) -> Contents:
    source = '#include <dlfcn.h>\nstatic void* numa = dlopen("libnuma.so.1", RTLD_NOW);'
    return compile_module(work, source, "numa ? 7 : -1")
