"""A package gets the same outcomes whichever command it comes in by, over seeded random packages.

Each package is made of parts that are sound or damaged in a known way, so the right outcomes are known too.
"""

import hashlib
import json
import os
import random
import re
import shutil
from dataclasses import dataclass, field

import pytest

from kit.clients import pip_install
from kit.device_code import bundle, fat_library
from kit.programs import only
from kit.verifying import write_config
from kit.wheels import compile_library, compile_module, write_wheel

SEEDS = range(int(os.environ.get("ROCKPACK_VERDICT_SEEDS", "60")))
ORIGIN = ["-Wl,--disable-new-dtags,-rpath,$ORIGIN", "-Wl,--no-as-needed"]
REASON = {"reason": "it is meant"}


@dataclass
class Part:
    files: dict
    fails: str = ""  # The check that it fails.
    waiver: dict = field(default_factory=dict)
    requires: str = ""
    named_gpu: bool | None = None  # Whether it is damaged only with --gpu, or only without.


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """An interpreter that has the requirements `plain` and `heavy`, the module of `pkg`, and the parts."""
    work = tmp_path_factory.mktemp("parts")

    def lib(name, source="", *flags, folder="."):
        return compile_library(work / folder / name, source, f"-Wl,-soname,{name}", *ORIGIN, *flags)

    def fat(name, *targets, flags=()):
        return fat_library(work / name, [bundle(*targets)], f"-Wl,-soname,{name}", *ORIGIN, *flags)

    def own(*paths):
        return {f"pkg/{path.relative_to(work)}": path.read_bytes() for path in paths}

    def static(check, file):
        return {"waive_static": [{"check": check, "file": file, **REASON}]}

    def user_of(folder, number):
        shared = lib("libu.so.1", f"int u() {{ return {number}; }}", folder=folder)
        return own(shared, lib(f"lib{folder}.so", "", shared, folder=folder))

    roctx = lib("libroctx64.so.4")
    heavy = {"heavy/libroctx64.so.4": roctx.read_bytes(), "common/shared.py": b"theirs = 1\n"}
    python = pip_install(
        work / "venv",
        write_wheel(work, "plain", None, tag="py3-none-any"),
        write_wheel(work, "heavy", None, heavy),
    )
    helper = lib("libhelper.so", "int helper() { return 1; }")
    for_other = fat("libother.so", "gfx1030")
    parts = [
        Part({"pkg/data.txt": b"data", "pkg/util.py": b"import os\n"}),
        Part(own(helper, lib("libuser.so", "int helper(); int f() { return helper(); }", helper))),
        Part({"common/shared.py": b"theirs = 1\n"}, requires="heavy"),
        Part(
            own(lib("libgone.so", 'extern "C" int gone(); int f() { return gone(); }')),
            "symbols",
            {"allow_symbols": [{"symbol": "gone", **REASON}]},
        ),
        Part(
            own(helper, lib("libplugin.so", "int helper(); int f() { return helper(); }")),
            "symbols",
            {"allow_symbols": [{"symbol": "helper()", **REASON}]},
        ),
        Part(
            own(fat("libhole.so", "gfx1030")),
            "coverage",
            {"waive_coverage": [{"library": "libhole.so", "gpu": "gfx90a", **REASON}]},
            named_gpu=True,
        ),
        Part(
            own(for_other, fat("libboth.so", "gfx90a", flags=[for_other])),
            "coverage",
            {"waive_coverage": [{"library": "libother.so", "gpu": "*", **REASON}]},
            named_gpu=False,
        ),
        Part(
            own(lib("librocblas.so.4")),
            "data",
            {"waive_coverage": [{"library": "librocblas.so*", "gpu": "*", **REASON}]},
        ),
        Part(own(roctx), "one runtime", static("one runtime", "libroctx64.so*"), "heavy"),
        Part({"common/shared.py": b"ours = 2\n"}, "file list", static("file list", "shared.py"), "heavy"),
        Part(user_of("x", 1) | user_of("y", 2), "libraries", static("libraries", "libu.so.1")),
        Part(
            own(lib("libtrap.so", "[[gnu::constructor]] static void trap() { __builtin_trap(); }")),
            "libraries load",
            {"waive_load": [{"library": "libtrap.so", **REASON}]},
        ),
    ]
    module = compile_module(work, "", "7")
    broken = {"pkg/sub/__init__.py": b"import pkg.nowhere\n", "pkg/sub/_core.abi3.so": module}
    parts.append(Part(broken, "imports", {"waive_load": [{"library": "pkg.sub._core", **REASON}]}))
    return python, module, own(fat("libkernels.so", "gfx90a", "gfx1030")), parts


def static_outcomes(said):
    """From the lines of --verbose, which are all that a build or a repair that fails leaves."""
    found = re.findall(r"\.whl: ([a-z ]+?) (passed|failed|not run)(?::|$)", said, re.MULTILINE)
    names = {}
    for name, outcome in found:
        names.setdefault(name, outcome.replace(" ", "_"))
        if name == "file list":
            break
    return names


def outcomes_in(result):
    (run,) = json.loads(result.stdout)["evidence"]
    return {check["name"]: check["outcome"] for check in run["checks"]}


def put_in_place(wheel, dist):
    """A build writes no package that fails a static check. This gives its record the input as an archive."""
    path = only(dist, "manifest/*.json")
    archive = {"sha256": hashlib.sha256(wheel.read_bytes()).hexdigest(), "size": wheel.stat().st_size}
    record = json.loads(path.read_text()) | {"state": "built", "file": wheel.name, "archive": archive}
    path.unlink()
    (dist / "manifest" / f"{wheel.name}.json").write_text(json.dumps(record))
    shutil.copy(wheel, dist)


@pytest.mark.parametrize("seed", SEEDS)
def test_every_way_in_gives_the_same_outcomes(rockpack, made, tmp_path, seed):
    python, module, kernels, parts = made
    choose = random.Random(seed)
    # Each part is taken in turn, and some packages get a second.
    chosen = [parts[seed % len(parts)], *choose.sample(parts, choose.choice([0, 0, 1]))]
    if len({each.named_gpu for each in chosen} - {None}) > 1 or "common/shared.py" in chosen[-1].files:
        chosen = chosen[:1]
    named = next((each.named_gpu for each in chosen if each.named_gpu is not None), choose.random() < 0.5)
    has_kernels = not named or choose.random() < 0.8
    requirements = {each.requires for each in chosen} | {choose.choice(["", "plain", "absent"])}

    files, waivers, expected = dict(kernels) if has_kernels else {}, {}, set()
    for part in {id(each): each for each in chosen}.values():
        files |= part.files
        if choose.random() < 0.5:
            for key, items in part.waiver.items():
                waivers.setdefault(key, []).extend(items)
        elif part.fails:
            expected.add(part.fails)
    if not has_kernels and not any(name in path for path in files for name in ["hole", "rocblas"]):
        expected.add("coverage")
    # A level runs only if none below it failed, and the imports only if the libraries load.
    expected = expected - {"libraries load", "imports"} or expected - {"imports"} or expected
    is_static = bool(expected - {"libraries load", "imports"})

    metadata = "".join(f"Requires-Dist: {name}\n" for name in sorted(requirements) if name)
    wheel = write_wheel(tmp_path / "in", "pkg", module, files, metadata=metadata)
    write_config(tmp_path, verify=waivers)
    gpu = ["--gpu", "gfx90a"] if named else []
    common = ["--python", python, "--verbose"]
    status = 3 if expected else 0

    built = rockpack("build", wheel, *gpu, *common, "--verify", "load", "--json", status=status)
    by_build = static_outcomes(built.stderr) if is_static else outcomes_in(built)
    assert {name for name, outcome in by_build.items() if outcome != "passed"} == expected

    repaired = rockpack("repair", wheel, *gpu, *common, status=3 if is_static else 0)
    assert len(static_outcomes(repaired.stderr)) == 14
    assert static_outcomes(repaired.stderr).items() <= by_build.items()

    runner = tmp_path / "runner"
    dist = shutil.copytree(tmp_path / "dist", runner / "dist")
    if is_static:
        put_in_place(wheel, dist)
    alone = shutil.copy(only(dist, "**/*.whl"), tmp_path)
    words = [*common, "--level", "load", "--json"]
    assert outcomes_in(rockpack("verify", "dist", *words, cwd=runner, status=status)) == by_build
    assert outcomes_in(rockpack("verify", alone, *gpu, *words, status=status)) == by_build
