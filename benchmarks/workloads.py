"""The inputs, beyond the tests' own `medium`, `large` and `many`."""

import os
import zipfile
from pathlib import Path

from kit import cases
from kit.clients import environment, environment_of
from kit.programs import PYTHON, only, run
from kit.sandbox import LIBRARIES
from kit.store import made_once
from kit.wheels import compile_module, write_wheel

MATRIX_GPUS = ("gfx908", "gfx90a", "gfx1030")
MATRIX_PYTHONS = ("cp311", "cp312", "cp313")
SYSTEM_LIBRARIES = ("ld-linux", "libc.", "libm.", "libgcc_s.", "libstdc++.", "libz.")


def interpreter(wheel: Path) -> Path:
    tag = wheel.name.split("-")[2]
    if tag == "cp311":
        return PYTHON
    return (
        environment("clients") if tag == "cp312" else environment_of(f"python=3.{tag[3:]}")
    ) / "bin/python"


def module_of(wheel: Path) -> bytes:
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith("_core.abi3.so")))


def bundled_libraries(ldd_output: str) -> list[Path]:
    paths = [Path(line.split()[2]) for line in ldd_output.splitlines() if " => /" in line]
    return [path for path in paths if not path.name.startswith(SYSTEM_LIBRARIES)]


def libraries_of(wheel: Path, work: Path) -> list[Path]:
    """What the wheel's module loads, bar the system's own."""
    module = work / "module.so"
    module.write_bytes(module_of(wheel))
    paths = bundled_libraries(run("ldd", module).stdout)
    module.unlink()
    return paths


def large_for_each_python() -> list[Path]:
    """`large`, with kernels for three GPUs."""

    def make(work: Path) -> None:
        expression = "use_rocrand() + use_rocsparse() + launch()"
        flags = ("-lrocrand", "-lrocsparse", *cases.COMGR)
        module = compile_module(work, cases.ROCSPARSE, expression, *flags, gpus=MATRIX_GPUS)
        for python in MATRIX_PYTHONS:
            write_wheel(work, "large", module, tag=f"{python}-{python}-linux_x86_64")

    return sorted(made_once("benchmark/matrix", make).glob("*.whl"))


def crowded_wheel(headers: int, libraries: int) -> Path:
    def make(work: Path) -> None:
        write_wheel(work, "many", compile_module(work, "", "7"), cases.many_files(work, headers, libraries))

    return only(made_once("benchmark/crowded", make), "*.whl")


def heavy_project(folder: Path, size: int) -> Path:
    """A config for `size` bytes of machine code: three tenths in one file, and a tenth in each other."""
    data = folder / "prefix/share/heavy"
    data.mkdir(parents=True)
    # Without its header, a library is plain data.
    sample = (LIBRARIES / "libLLVM-15.so.1").read_bytes()[64:]
    for name, length in (("0.bin", size * 3 // 10), ("1.bin", size // 10)):
        with (data / name).open("wb") as file:
            while file.tell() < length:
                file.write(memoryview(sample)[: length - file.tell()])
    for number in range(2, 8):
        os.link(data / "1.bin", data / f"{number}.bin")
    config = folder / "rockpack.yaml"
    config.write_text('schema: 1\nversion: "1.0"\npackages:\n  - name: heavy\n    files: {prefix/: .}\n')
    return config
