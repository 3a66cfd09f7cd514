"""Debian's PyTorch as an unrepaired wheel. It is built for the CPU, so its libtorch_hip.so is made up."""

import re
import shutil
from pathlib import Path

from kit.programs import ROCKPACK, dynamic_entries, only, run
from kit.rocm7 import build_root, inside
from kit.store import SOURCE, made_once
from kit.wheels import write_wheel

PACKAGES = "usr/lib/python3/dist-packages"
LIBRARIES = "usr/lib/x86_64-linux-gnu"
GPUS = ("gfx90a", "gfx1100")
# Each requirement, with those that it has itself.
REQUIREMENTS = dict.fromkeys(
    "filelock fsspec markupsafe mpmath networkx packaging setuptools".split(), ""
) | {
    "typing_extensions": "",
    "jinja2": "markupsafe",
    "sympy": "mpmath",
}
# What torch.ops.rocm.operate() takes. The first are libtorch_hip's own kernels.
OWN_KERNELS = ("add1", "add2", "add3", "add4")
OPERATORS = (*OWN_KERNELS, *"bmm lt conv batch_norm rfft lu randn sparse rtc rtc_c nccl".split())
LINKED = (
    "hiprtc hipblas hipblaslt hipfft hiprand hipsolver hipsparse MIOpen rccl rocblas rocfft rocsolver".split()
)
REGISTRATION = """
#include <torch/library.h>
void operate(const std::string& name);
TORCH_LIBRARY(rocm, library) { library.def("operate", [](std::string name) { operate(name); }); }"""


def exports(*libraries: Path) -> set[str]:
    return set(run("nm", "-Dj", "--defined-only", "--without-symbol-versions", *libraries).stdout.split())


def rename_llvm(work: Path, lib: Path) -> None:
    """Debian's libtorch_cpu exports an LLVM, which would take comgr's calls. PyTorch's own builds do not."""
    system = build_root() / LIBRARIES
    theirs = exports(*system.glob("libLLVM.so.*"), system / "libamd_comgr.so.3")
    shared = (exports(lib / "libtorch_cpu.so") & theirs) - exports(system / "libstdc++.so.6")
    names = [name for name in shared if not re.match(r"_Z(N?K?|T[ISV]N?|ZNK?)St", name)]
    (work / "names").write_text("".join(f"{name} torch_{name}\n" for name in names))
    for name in ["libtorch_cpu.so", "libtorch_python.so"]:
        run(ROCKPACK, "elf", "--rename-dynamic-symbols", work / "names", lib / name)


def python_version() -> str:
    return only(build_root() / "usr/include", "python3*").name.removeprefix("python")


def torch_wheel() -> Path:
    sources = {
        name: (SOURCE / "tests/rocm7" / name).read_text() for name in ["calls.hip", "torch_operators.hip"]
    }

    def make(work: Path) -> None:
        tree, lib = work / "tree", work / "tree/torch/lib"
        unwanted = shutil.ignore_patterns("__pycache__", "bin", "include", "test")
        for name in ["torch", "torchgen", "functorch"]:
            shutil.copytree(build_root() / PACKAGES / name, tree / name, ignore=unwanted)
        (tree / "torch/bin").mkdir()
        manager = Path(
            shutil.copy(build_root() / PACKAGES / "torch/bin/torch_shm_manager", tree / "torch/bin")
        )
        rename_llvm(work, lib)
        for name, text in (sources | {"register.cc": REGISTRATION}).items():
            (work / name).write_text(text)
        tools = inside(build_root(), work)
        run(*tools, "g++", "-std=c++20", "-fPIC", "-c", "register.cc")
        flags = ["-O1", "-fPIC", "-shared", *(f"--offload-arch={gpu}" for gpu in GPUS)]
        links = ["-x", "none", "register.o", *(f"-l{name}" for name in ["torch_cpu", "c10", *LINKED])]
        run(*tools, "hipcc", *flags, "torch_operators.hip", *links, "-o", lib / "libtorch_hip.so")
        run(ROCKPACK, "elf", "--add-needed", "libtorch_hip.so", lib / "libtorch.so")

        paths = dict.fromkeys(lib.glob("*.so"), "$ORIGIN") | {manager: "$ORIGIN/../lib"}
        for file, path in (paths | dict.fromkeys(tree.glob("torch/_C.*.so"), "$ORIGIN/lib")).items():
            edits = ["--set-soname", file.name] if file.parent == lib else []
            for needed in dynamic_entries(file, "NEEDED"):
                if (plain := needed.partition(".so")[0] + ".so") != needed and (lib / plain).exists():
                    edits += ["--replace-needed", needed, plain]
            run(ROCKPACK, "elf", *edits, "--set-rpath", path, file)

        info = only(build_root() / PACKAGES, "torch-*.dist-info")
        files = {str(path.relative_to(tree)): path.read_bytes() for path in tree.rglob("*") if path.is_file()}
        files["torch-2.14.dist-info/entry_points.txt"] = (info / "entry_points.txt").read_bytes()
        metadata = "".join(
            re.findall("^(?:Requires-Dist|Provides-Extra): .*\n", (info / "METADATA").read_text(), re.M)
        )
        python = "cp" + python_version().replace(".", "")
        write_wheel(work, "torch", None, files, "2.14", f"{python}-{python}-linux_x86_64", metadata)
        shutil.rmtree(tree)

    return only(made_once("inputs/torch", make), "*.whl")


def requirement_wheels() -> Path:
    """A folder with Debian's copies of what torch requires."""

    def make(work: Path) -> None:
        site = build_root() / PACKAGES
        for name, needed in REQUIREMENTS.items():
            folders = [name, "_distutils_hack"] if name == "setuptools" else [name]
            paths = [path for folder in folders for path in (site / folder).rglob("*") if path.is_file()]
            files = {
                str(path.relative_to(site)): path.read_bytes() for path in paths if path.suffix != ".pyc"
            }
            files = files or {f"{name}/__init__.py": (site / f"{name}.py").read_bytes()}
            (info,) = [path for path in site.glob("*-info") if path.name.lower().startswith(name + "-")]
            metadata = f"Requires-Dist: {needed}\n" if needed else ""
            write_wheel(work, name, None, files, info.stem.partition("-")[2], "py3-none-any", metadata)

    return made_once("inputs/torch-requirements", make)
