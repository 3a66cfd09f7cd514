"""`stack`, which is real ROCm 7. It is packed in the Debian root that has ROCm, and used in the clean one."""

import json
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from pathlib import Path

from benchmarks.bench import Bench, rattler_build_command
from benchmarks.checks import LOAD_LIBRARIES
from benchmarks.measure import Run, measure, read_through
from benchmarks.workloads import bundled_libraries, module_of
from kit.clients import environment, micromamba_install
from kit.programs import only, run
from kit.rocm7 import (
    STACK_CONFIG,
    build_root,
    calls_for,
    dispatches,
    inside,
    install_for_user,
    make_portable,
    on_stand_in,
    stack_wheel,
    user_glibc,
    user_root,
)

DATA_FOLDERS = ("lib/x86_64-linux-gnu/rocblas/5", "lib/x86_64-linux-gnu/hipblaslt", "share/miopen")
SYSTEM_LIBRARIES = ("libc.so.6", "libm.so.6", "libstdc++.so.6", "libgcc_s.so.1")


def auditwheel_for_root(folder: Path) -> Path:
    """A copy whose newest policy has the root's symbol versions, which are later than any that it knows."""
    copy = shutil.copytree(
        only(environment("clients"), "lib/python3.12/site-packages/auditwheel"), folder / "auditwheel"
    )
    file = copy / "policy/manylinux-policy.json"
    policies = json.loads(file.read_text())
    newest = min(
        (policy for policy in policies if policy["priority"] > 0), key=lambda policy: policy["priority"]
    )
    versions = newest["symbol_versions"]["x86_64"]
    for name in SYSTEM_LIBRARIES:
        listing = run("readelf", "--version-info", build_root() / "usr/lib/x86_64-linux-gnu" / name).stdout
        for family, version in re.findall(r"Name: (GLIBC|GLIBCXX|CXXABI|GCC)_(\S+)", listing):
            versions[family].append(version)
    file.write_text(json.dumps(policies))
    return folder


def check_libraries(folder: Path) -> None:
    prefix = micromamba_install(
        folder / "env", folder / "out", "stack", conda_forge=False, glibc=user_glibc()
    )
    run(
        *inside(user_root(), folder), "python3", "-c", LOAD_LIBRARIES, *sorted(prefix.glob("lib/libroc*.so*"))
    )


class Stack:
    def __init__(self, bench: Bench) -> None:
        self.bench = bench
        self.wheel = stack_wheel()
        (bench.work / "stack.yaml").write_text(STACK_CONFIG)
        self.program = make_portable(bench.work / "portable") / "bin/rockpack"
        self.rockpack = [*self.machine(), self.program]
        module = bench.work / "stack.so"
        module.write_bytes(module_of(self.wheel))
        loaded = bundled_libraries(run(*self.machine(), "ldd", module).stdout)
        # What a package takes from the machine's /usr.
        self.sources = [str(path).removeprefix("/usr").lstrip("/") for path in loaded]
        usr = build_root() / "usr"
        for folder in DATA_FOLDERS:
            self.sources += sorted(
                str(path.relative_to(usr)) for path in (usr / folder).rglob("*") if path.is_file()
            )

    def machine(self, *readable: Path) -> list[object]:
        work = self.bench.work
        return [*inside(build_root(), work, self.wheel, *readable), f"TMPDIR={work}"]

    def read_sources(self) -> None:
        read_through(*(build_root() / "usr" / source for source in self.sources))

    def build(self, label: str, *arguments: object, warm: bool = False, repeats: int | None = None) -> Run:
        self.read_sources()
        return self.bench.build(
            label,
            self.wheel,
            "--config",
            self.bench.work / "stack.yaml",
            *arguments,
            warm=warm,
            repeats=repeats,
            program=self.rockpack,
        )

    @contextmanager
    def checked(self, format: str, dist: Path, gpu: str, name: str = "stack") -> Iterator[Path]:
        """Installs it for the user, where every call has to dispatch a kernel. Gives the prefix."""
        folder = self.bench.work / "user"
        folder.mkdir()
        try:
            prefix = install_for_user(format, dist, folder / "env", name)
            for call in calls_for(gpu):
                if not dispatches(user_root(), folder, gpu, call, prefix / "bin/python"):
                    raise AssertionError(f"the call {call} dispatched nothing on {gpu}")
            yield prefix
        finally:
            shutil.rmtree(folder)

    def check(self, format: str, dist: Path, gpu: str, name: str = "stack") -> None:
        with self.checked(format, dist, gpu, name):
            pass

    def importing(self, label: str, prefix: Path, gpu: str) -> Run:
        machine = on_stand_in(user_root(), prefix.parent, gpu, prefix.parent / "log")
        command = [*machine, prefix / "bin/python", "-c", "import stack"]
        return self.bench.median(lambda: measure(f"{label}, import", *command), repeats=15)

    @cached_property
    def auditwheel(self) -> Run:
        return self.repair("`stack`", self.wheel, lambda out: self.check("wheel", out, "gfx90a"))

    def repair(self, name: str, wheel: Path, check: Callable[[Path], object]) -> Run:
        label, clients = f"{name} to a wheel: auditwheel", environment("clients")
        self.read_sources()
        with self.bench.scratch() as folder:
            variables = [f"PYTHONPATH={auditwheel_for_root(folder)}", f"PATH={clients}/bin:/usr/bin"]
            command = [*self.machine(clients, wheel), *variables, "python", "-m", "auditwheel", "repair"]
            result = measure(label, *command, wheel, "-w", folder / "out")
            return self.bench.add_peer(result, folder / "out", lambda: check(folder / "out"))

    def rattler_build(self, level: int | None) -> Run:
        """It copies the same files into a prefix, makes them relocatable and packs them."""
        label = "`stack` to conda: rattler-build" + (f", level {level}" if level else "")
        tools = environment("conda")
        self.read_sources()
        with self.bench.scratch() as folder:
            (folder / "files").write_text("".join(source + "\n" for source in self.sources))
            unpack = "tar -C $PREFIX -xf - --transform s,/x86_64-linux-gnu,,"
            copy = f"tar -C /usr -chf - -T $RECIPE_DIR/files | {unpack}"
            command = rattler_build_command("stack", [copy], level, folder)
            result = measure(label, *self.machine(tools), f"PATH={tools}/bin:/usr/bin", *command)
            return self.bench.add_peer(result, folder / "out/linux-64", lambda: check_libraries(folder))


stack_of = cache(Stack)
