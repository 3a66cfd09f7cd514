"""The loader in a host package, under the real HIP and the stand-in GPU, which executes nothing."""

import re
import shlex
import shutil

import pytest

from kit.cases import case
from kit.clients import client, environment, make_venv, pip_install, uv_install
from kit.device_code import code_object, payloads_of
from kit.programs import PYTHON, ROCKPACK, dynamic_entries, only, run
from kit.projects import write_config
from kit.sandbox import probe, stand_in_gpu, without_rocm
from kit.splitting import (
    INVALID_DEVICE_FUNCTION,
    NO_DEVICE,
    SPLIT,
    build_split,
    errors_on,
    failed_ways,
    kernel_module,
    kernel_wheel,
    launch,
)
from kit.store import BUILD, SOURCE, made_once
from kit.verifying import with_driver
from kit.wheels import KERNEL, compile_library, compile_module, compile_program, unzip, write_wheel

LOADER = BUILD / "libexec/rockpack/librockpack-device.so"
MAPS = "import pkg; print(open('/proc/self/maps').read())"
STATIC = ("--runtime", "system", "--verify", "static")
PIP = (PYTHON, "-m", "pip", "--isolated", "--disable-pip-version-check")
LAUNCHES = (SOURCE / "tests/runtime/launches.hip").read_text()
PAIR = ("gfx90a", "gfx1030")


def launches_object():
    def make(work):
        compile_program(work / "launches.o", LAUNCHES, "-c", "-fPIC", "-std=c++17", gpus=PAIR)

    return made_once("inputs/launches", make) / "launches.o"


@pytest.fixture(scope="module")
def code_only(tmp_path_factory):
    """Its device packages have no files but their code. The command `launches` is launches.hip."""
    folder = tmp_path_factory.mktemp("code-only")
    run("g++", launches_object(), "-o", folder / "launches", "-lamdhip64")
    command = {"pkg-1.0.data/scripts/launches": (folder / "launches").read_bytes()}
    wheel = write_wheel(folder, "pkg", kernel_module(), command)
    run(ROCKPACK, "build", wheel, "--split-gpus", "--gpu", ",".join(PAIR), *STATIC, cwd=folder)
    return folder / "dist"


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return build_split(tmp_path_factory.mktemp("split"))


@pytest.fixture
def install(dist, tmp_path):
    return lambda extras, *more: uv_install(tmp_path / "venv", "--find-links", dist, f"pkg[{extras}]", *more)


def mapped_gpus(result):
    return sorted(set(re.findall(r"pkg-device-([\w-]+)\.gpucode", result.stdout)))


def test_it_needs_only_the_oldest_libc():
    assert dynamic_entries(LOADER, "NEEDED") == ["libc.so.6"]
    assert set(re.findall(r"Name: (\S+)", run("readelf", "-V", LOADER).stdout)) == {"GLIBC_2.2.5"}
    exported = run("nm", "-D", "--defined-only", "-j", LOADER).stdout.split()
    assert exported and all(re.match(r"rockpack\d_", name) for name in exported)


def test_each_installed_gpu_runs_alone_and_beside_another(install):
    python = install("device-all")
    for gpus in ["gfx906", "gfx90a", "gfx1030", "gfx90a,gfx1030", "gfx1030,gfx906,gfx906"]:
        result = launch(python, gpus)
        assert (result.stdout.split(), result.stderr) == (["0"] * len(gpus.split(",")), "")


@pytest.mark.parametrize("gpus", ["gfx90a,gfx90a", "gfx1030,gfx90a"])
def test_each_kind_of_gpu_maps_one_file_and_keeps_no_descriptor(install, tmp_path, gpus):
    script = f"import os; {MAPS}; assert len(os.listdir('/proc/self/fd')) == 4"
    result = run(*stand_in_gpu(gpus, tmp_path / "log"), install("device-all"), "-c", script)
    kinds = sorted(set(gpus.split(",")))
    assert mapped_gpus(result) == kinds and result.stdout.count(".gpucode") == len(kinds)


@pytest.mark.parametrize("meanwhile", ["os.closerange(3, 64)", "os.unlink(code)"])
def test_a_library_that_is_loaded_later_gets_the_code_of_two_gpus(rockpack, tmp_path, meanwhile):
    large = "__device__ int table[100000] = {1}; __global__ void use(int* x) { *x = table[*x]; }"
    source = KERNEL + large + 'extern "C" int go() { return launch(); }'
    made = made_once("inputs/large-kernel", lambda work: compile_library(work / "k.so", source, gpus=PAIR))
    files = {"pkg/later.so": (made / "k.so").read_bytes()}
    rockpack(
        "build", write_wheel(tmp_path, "pkg", kernel_module(), files), *SPLIT[:2], ",".join(PAIR), *STATIC
    )
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "pkg[device-all]")
    script = f"""import ctypes, os, pkg
code = "{only(tmp_path, "venv/lib/**/*gfx90a.gpucode")}"
{meanwhile}
assert ctypes.CDLL(pkg.__path__[0] + "/later.so").go() == 0
print(open("/proc/self/maps").read())"""
    maps = run(*stand_in_gpu(",".join(PAIR), tmp_path / "log"), python, "-c", script).stdout
    # Large code is mapped a second time rather than copied, as long as its file is there.
    assert (maps.count("gfx90a.gpucode"), maps.count("gfx1030.gpucode")) == (1 + ("close" in meanwhile), 2)


@pytest.mark.parametrize("extras", ["", "device-all"])
def test_it_imports_quietly_with_no_gpu(install, extras):
    result = run(install(extras), "-c", "import pkg; print(pkg.probe())")
    assert (result.stdout, result.stderr) == (f"{NO_DEVICE}\n", "")


@pytest.mark.parametrize(
    ("gpu", "message"),
    [
        (
            "gfx1030",
            "pkg: the device package for this machine's gfx1030 is not installed; "
            "run: pip install 'pkg[device-gfx1030]'\n",
        ),
        (
            "gfx908",
            "pkg: this release has no device package for this machine's gfx908, "
            "only for gfx1030 gfx906 gfx90a; install a release that has one\n",
        ),
    ],
)
def test_a_gpu_with_no_package_gets_a_message_and_an_error(install, gpu, message):
    result = launch(install("device-gfx90a"), gpu)
    assert (result.stdout, result.stderr) == (f"{INVALID_DEVICE_FUNCTION}\n", message)


def test_a_hip_that_has_started_takes_a_library_with_no_code(install, tmp_path):
    script = "import ctypes; ctypes.CDLL('libamdhip64.so.5').hipInit(0); import pkg; exit(pkg.probe())"
    run(*stand_in_gpu("gfx90a", tmp_path / "log"), install(""), "-c", script, status=INVALID_DEVICE_FUNCTION)


@pytest.mark.parametrize("other", ["gfx1030", "gfx908"])
def test_a_gpu_with_no_package_is_named_only_once_it_is_used(install, tmp_path, other):
    command = [*stand_in_gpu(f"{other},gfx90a", tmp_path / "log"), install("device-gfx90a"), "-c"]
    script = "import pkg, ctypes; ctypes.CDLL('libamdhip64.so.5').hipSetDevice(1); exit(pkg.probe())"
    assert run(*command, script).stderr == ""
    assert run(*command, "import pkg; exit(pkg.probe())", env={"HIP_VISIBLE_DEVICES": 1}).stderr == ""
    (said,) = run(*command, "import pkg; assert pkg.probe() and pkg.probe()").stderr.splitlines()
    assert f"this machine's {other}" in said and said.endswith("or hide that GPU with HIP_VISIBLE_DEVICES")


def test_hip_is_asked_for_a_kernels_code_once_and_only_beside_a_gpu_with_no_package(install, tmp_path):
    source = """#include <cstdio>
        extern "C" int hipFuncGetAttributes() { return fputs("asked ", stderr) < 0; }"""
    asking = compile_library(tmp_path / "asking.so", source)
    script = f"import ctypes; ctypes.CDLL('{asking}', ctypes.RTLD_GLOBAL); import pkg;"
    script += "assert [pkg.probe() for _ in range(5)] == [0] * 5"
    python = install("device-gfx90a")
    for gpus, said in [("gfx90a", ""), ("gfx90a,gfx1030", "asked ")]:
        assert run(*stand_in_gpu(gpus, tmp_path / "log"), python, "-c", script).stderr == said


@pytest.mark.parametrize(
    ("gpus", "expected"),
    [("gfx90a", {0: {False}}), ("gfx1030", {0: {True}}), ("gfx1030,gfx90a", {0: {True}, 1: {False}})],
)
def test_every_way_to_launch_returns_an_error_without_the_code(code_only, tmp_path, gpus, expected):
    python = uv_install(tmp_path / "venv", "-f", code_only, "pkg[device-gfx90a]")
    failed, said = failed_ways(*stand_in_gpu(gpus, tmp_path / "log"), python.with_name("launches"))
    assert failed == expected and said.count("pkg[device-gfx1030]") == gpus.count("gfx1030")


@pytest.mark.parametrize("shown", ["0", "0,1"])
def test_a_gpu_that_is_shown_by_its_number_gets_the_message(install, tmp_path, shown):
    command = [
        *stand_in_gpu("gfx1030,gfx90a", tmp_path / "log"),
        install("device-gfx90a"),
        "-c",
        "import pkg; exit(pkg.probe())",
    ]
    result = run(*command, env={"HIP_VISIBLE_DEVICES": shown}, status=INVALID_DEVICE_FUNCTION)
    assert "pkg[device-gfx1030]" in result.stderr


@pytest.mark.parametrize(
    ("versions", "closed", "variables", "gpus"),
    [
        ([90010], [], {}, ["gfx90a"]),
        ([100300, 90006], [], {}, ["gfx1030", "gfx906"]),
        ([100300, 90006], ["dri/renderD129"], {}, ["gfx1030"]),
        ([100301], [], {"HSA_OVERRIDE_GFX_VERSION": "10.3.0"}, ["gfx1030"]),
        ([100301, 90006], [], {"HSA_OVERRIDE_GFX_VERSION_1": "10.3.0"}, ["gfx1030", "gfx906"]),
        ([90006, 100301], ["dri/renderD128"], {"HSA_OVERRIDE_GFX_VERSION_1": "10.3.0"}, ["gfx1030"]),
        ([0], [], {}, ["gfx1030", "gfx906", "gfx90a"]),
    ],
)
def test_with_a_driver_it_finds_the_gpus(install, tmp_path, versions, closed, variables, gpus):
    machine = with_driver(tmp_path, *versions, closed=closed)
    result = run(*machine, install("device-all"), "-c", MAPS, env=variables)
    assert (mapped_gpus(result), result.stderr) == (gpus, "")


def test_a_fixed_variable_of_the_package_counts(rockpack, tmp_path):
    variables = {"HSA_OVERRIDE_GFX_VERSION": {"value": "10.3.0"}}
    write_config(tmp_path, {"wheel": kernel_wheel(tmp_path), "environment": variables})
    rockpack("build", *SPLIT, *STATIC)
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "pkg[device-all]")
    script = f"import ctypes; ctypes.CDLL('{only(tmp_path, 'venv/lib/**/_core.*')}'); {MAPS}"
    assert mapped_gpus(run(*with_driver(tmp_path, 100301), python, "-c", script)) == ["gfx1030"]


@pytest.mark.parametrize(
    ("silicon", "variable", "installed", "mapped", "lacking"),
    [
        ("gfx1250-strict", "0", "gfx1250-strict", ["gfx1250-strict"], []),
        ("gfx1250-strict", "0", "gfx1250", ["gfx1250"], ["gfx1250-strict"]),
        ("gfx1250-strict", None, "all", ["gfx1250", "gfx1250-strict"], []),
        ("gfx1250", "0", "all", ["gfx1250"], []),
    ],
)
def test_the_first_gfx1250_may_be_strict(rockpack, tmp_path, silicon, variable, installed, mapped, lacking):
    gpus = ["gfx1250", "gfx1250-strict"]
    files = {f"pkg/{gpu}.hsaco": code_object(gpu) for gpu in gpus}
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7"), files)
    rockpack("build", wheel, "--split-gpus", "--gpu", ",".join(gpus), *STATIC)
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", f"pkg[device-{installed}]")
    machine = stand_in_gpu(silicon, tmp_path / "log")
    result = run(*machine, python, "-c", MAPS, env={"HSA_DISABLE_GFX12_STRICT": variable})
    assert (mapped_gpus(result), re.findall(r"device-(\S+)\]", result.stderr)) == (mapped, lacking)


def test_it_starts_no_runtime(install, tmp_path):
    run(*stand_in_gpu("gfx90a", tmp_path / "log"), install("device-all"), "-c", "import pkg")
    assert "init" not in (tmp_path / "log").read_text().splitlines()


def test_with_no_driver_it_asks_an_emulator_of_the_hsa_runtime(install, tmp_path):
    source = """#include <cstring>
        extern "C" int hsa_init() { return 0; }
        extern "C" int hsa_shut_down() { return 0; }
        extern "C" int hsa_iterate_agents(int (*visit)(long, void*), void* data) { return visit(1, data); }
        extern "C" int hsa_agent_get_info(long, int, char* name) { return !strcpy(name, "gfx906"); }"""
    env = {"LD_PRELOAD": compile_library(tmp_path / "emulator.so", source)}
    assert mapped_gpus(run(install("device-all"), "-c", MAPS, env=env)) == ["gfx906"]


def damaged(data, damage):
    return {
        "is truncated": data[: len(data) // 2],
        "is from another build": data[:16] + b"f" * 16 + data[32:],
        "holds no device code": b"<html>" * 1000,
        "is damaged": data[:55] + b"\x7f" + data[56:],
    }.get(damage, b"")


@pytest.mark.parametrize(
    "damage", ["is truncated", "is from another build", "holds no device code", "is damaged", "is empty"]
)
def test_a_bad_code_file_is_named(install, tmp_path, damage):
    python = install("device-gfx90a")
    file = only(tmp_path, "venv/lib/**/*.gpucode")
    data = file.read_bytes()
    file.unlink()
    file.write_bytes(damaged(data, damage))
    result = launch(python, "gfx90a")
    assert result.stdout == f"{INVALID_DEVICE_FUNCTION}\n"
    assert (
        f"{file.name} {damage.replace('empty', 'truncated')}, so gfx90a has no device code" in result.stderr
    )


def test_a_host_that_was_upgraded_alone_refuses_the_old_device_package(install, tmp_path):
    python = install("device-gfx90a")
    newer = only(build_split(tmp_path, version="2.0"), "pkg-2.0-*.whl")
    run("pip", "--python", python, "install", "-q", "--no-index", "--no-deps", newer)
    assert "is from another build" in launch(python, "gfx90a").stderr


@pytest.mark.parametrize("reader", ["module", "Python", "library beside a split one"])
def test_kernel_files_of_another_build_are_named(rockpack, tmp_path, reader):
    script = "import pkg"
    module = compile_module(tmp_path, "", "7") if reader == "module" else None
    files = {}
    if "library" in reader:
        library = compile_library(tmp_path / "r.so", "", "-Wl,--no-as-needed", "-lamdhip64")
        files = {"pkg/split.so": kernel_module(), "pkg/reader.so": library.read_bytes()}
        script += ", ctypes; ctypes.CDLL(pkg.__path__[0] + '/reader.so')"
    for version in [1, 2]:
        files["pkg/gemm_gfx90a.hsaco"] = code_object("gfx90a", seed=version)
        wheel = write_wheel(tmp_path, "pkg", module, files, version=str(version))
        rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a", *STATIC)
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "pkg[device-gfx90a]==1")
    command = [*stand_in_gpu("gfx90a", tmp_path / "log"), python, "-c", script]
    assert run(*command).stderr == ""
    for wanted, count in [("pkg", 1), ("pkg[device-gfx90a]", 0)]:
        run(client("uv"), "pip", "install", "-U", "--no-index", "-p", python, "-f", tmp_path / "dist", wanted)
        assert run(*command).stderr.count("is from another build") == count
        # An emulator of the HSA runtime needs no driver, and would use them too.
        assert run(python, "-c", script).stderr.count("another build") == count


@pytest.fixture
def shared_python(tmp_path):
    """Its environment is an administrator's, and its user has a site of their own."""
    run(PYTHON, "-m", "venv", "--without-pip", "--system-site-packages", tmp_path / "venv")
    return ["env", f"PYTHONUSERBASE={tmp_path}/user", tmp_path / "venv/bin/python"]


def pip_for(python, *words):
    run(*python[:-1], *PIP, "--python", python[-1], "install", "--no-index", *words)


def test_a_users_own_device_package_serves_a_shared_host(code_only, shared_python, tmp_path):
    pip_for(shared_python, "-f", code_only, "pkg[device-gfx1030]")
    pip_for(shared_python, "-f", code_only, "--user", "pkg[device-gfx90a]")
    assert [file.name for file in tmp_path.glob("user/**/lib/*.*") if file.is_file()] == [
        "pkg-device-gfx90a.gpucode"
    ]
    machine = stand_in_gpu("gfx90a,gfx1030", tmp_path / "log")
    assert run(*machine, *shared_python, "-c", "import pkg; exit(pkg.probe())").stderr == ""
    command = [*shared_python[:-1], tmp_path / "venv/bin/launches"]
    assert failed_ways(*machine, *command) == ({0: {False}, 1: {False}}, "")
    # Python is told to leave that site out.
    assert errors_on(shared_python[-1], "gfx90a", under=shared_python[:-1]) == [INVALID_DEVICE_FUNCTION]


def test_a_device_package_is_found_anywhere_on_pythons_path(code_only, tmp_path):
    python = uv_install(tmp_path / "venv", "-f", code_only, "pkg")
    other = unzip(only(code_only, "*gfx90a*.whl"), tmp_path / "other")
    script = f"import sys; sys.path += [None, '/absent', '{other}']; import pkg; exit(pkg.probe())"
    machine = stand_in_gpu("gfx90a", tmp_path / "log")
    assert run(*machine, python, "-c", script).stderr == ""
    assert failed_ways(*machine, f"PYTHONPATH=:{other}", python.with_name("launches")) == ({0: {False}}, "")


@pytest.mark.parametrize("flags", [[], ["-U"]])
def test_a_target_folder_takes_a_second_gpu(code_only, tmp_path, flags):
    for gpu in PAIR:
        pip_for([PYTHON], *flags, "--target", tmp_path / "t", "-f", code_only, f"pkg[device-{gpu}]")
    for gpu in PAIR:
        machine = stand_in_gpu(gpu, tmp_path / "log")
        assert run(*machine, PYTHON, "-c", "import pkg; exit(pkg.probe())", cwd=tmp_path / "t").stderr == ""


@pytest.mark.parametrize("place", ["--user", "--target"])
def test_kernel_files_that_an_installer_has_put_elsewhere_are_named(dist, shared_python, tmp_path, place):
    flags = ["-f", dist, *(["-U", "--target", tmp_path / "t"] if place == "--target" else [])]
    if place == "--user":
        pip_for(shared_python, *flags, "pkg")
        pip_for(shared_python, *flags, "--user", "pkg[device-gfx90a]")
    else:
        pip_for(shared_python, *flags, "pkg[device-gfx90a]")
        pip_for(shared_python, *flags, "pkg[device-gfx1030]")
    machine = [*stand_in_gpu("gfx90a", tmp_path / "log"), f"PYTHONPATH={tmp_path}/t"]
    command = [*machine, *shared_python, "-c", "import pkg; exit(pkg.probe())"]
    said = run(*command).stderr
    assert "such as sum_gfx90a.bin, are not in the package's own folders" in said
    pip_for(shared_python, *flags, *shlex.split(said.partition("pip install")[2]))
    assert run(*command).stderr == ""


def test_uvs_symlinks_may_be_followed_into_its_cache(code_only, tmp_path):
    python = make_venv(tmp_path / "venv")
    flags = ["--link-mode", "symlink", "--cache-dir", tmp_path / "cache", "--no-index", "-f", code_only]
    run(client("uv"), "pip", "install", "-p", python, *flags, "pkg[device-gfx90a]")
    assert errors_on(python, "gfx90a") == [0]
    real = only(tmp_path, "venv/lib/**/_core.*").resolve()
    assert real.is_relative_to(tmp_path / "cache")
    script = f"import ctypes; ctypes.CDLL('{real}'); import pkg; exit(pkg.probe())"
    machine = stand_in_gpu("gfx90a", tmp_path / "log")
    assert run(*machine, python, "-c", script).stderr == ""
    assert failed_ways(*machine, python.with_name("launches")) == ({0: {False}}, "")


def test_other_packages_keep_their_own_code(rockpack, install, tmp_path):
    flags = ["--runtime", "system", "--verify", "static"]
    rockpack("build", kernel_wheel(tmp_path, "second"), *SPLIT, *flags)
    rockpack("build", kernel_wheel(tmp_path, "whole"), *flags)
    python = install("device-gfx90a", "--find-links", tmp_path / "dist", "second[device-gfx1030]", "whole")
    loader = only(tmp_path, "venv/lib/**/pkg.libs/lib/*.so")
    # With RTLD_GLOBAL, the first package's copy of the loader serves the second too.
    script = (
        f"import ctypes; ctypes.CDLL('{loader}', ctypes.RTLD_GLOBAL); import pkg, second, whole;"
        "print(pkg.probe(), second.probe(), whole.probe())"
    )
    for gpu, errors, lacking in [("gfx90a", "0 98 0\n", "second"), ("gfx1030", "98 0 0\n", "pkg")]:
        result = run(*stand_in_gpu(gpu, tmp_path / "log"), python, "-c", script)
        assert result.stdout == errors and re.findall(r"(\w+)\[device", result.stderr) == [lacking]


def test_it_works_after_it_was_loaded_alone_and_through_symlinks(dist, tmp_path):
    python = uv_install(tmp_path / "venv", "--find-links", dist, "pkg[device-gfx90a]")
    for number, file in enumerate(sorted(tmp_path.glob("venv/lib/*/site-packages/pkg*/**/*.*"))):
        file.symlink_to(shutil.move(file, tmp_path / str(number)))
    loader = only(tmp_path, "venv/lib/**/librockpack_device_*.so")
    script = f"import ctypes; ctypes.CDLL('{loader}'); import pkg; exit(pkg.probe())"
    run(*stand_in_gpu("gfx90a", tmp_path / "log"), python, "-c", script)


VARIABLES = (
    KERNEL
    + """
__device__ int on_device = 5;
__managed__ int managed = 7;
static int read_both() {
  int value = 0;
  if (hipMemcpyFromSymbol(&value, HIP_SYMBOL(on_device), sizeof value) != hipSuccess) value = 0;
  return value + managed;
}
"""
)


def test_variables_are_registered_too(rockpack, tmp_path):
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, VARIABLES, "read_both()", gpus=["gfx90a"]))
    rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a", "--runtime", "system", "--verify", "static")
    for extras, expected in [("device-all", 12), ("", 7)]:
        python = uv_install(tmp_path / f"venv{expected}", "--find-links", tmp_path / "dist", f"pkg[{extras}]")
        assert probe(python, "pkg", *stand_in_gpu("gfx90a", tmp_path / "log")) == expected


def test_the_code_is_unchanged(dist, tmp_path):
    code = only(unzip(only(dist, "*gfx90a*.whl"), tmp_path), "**/*.gpucode").read_bytes()
    whole = unzip(kernel_wheel(tmp_path / "in"), tmp_path / "whole") / "pkg/_core.abi3.so"
    bundles = [payloads_of(data, data.index(b"__CLANG_OFF")) for data in (code, whole.read_bytes())]
    assert bundles[0] == {"gfx90a": bundles[1]["gfx90a"]}


@pytest.mark.full
def test_hip_6_takes_the_code_of_one_gpu_and_of_two(rockpack, tmp_path):
    runtime = environment("hip63") / "lib"
    link = [f"-L{runtime}", f"-Wl,-rpath,{runtime}", "-lamdhip64"]
    run("g++", launches_object(), "-o", tmp_path / "launches", *link)
    files = {
        "kernel_hip63/_core.abi3.so": only(
            unzip(case("kernel_hip63"), tmp_path / "in"), "*/*.so"
        ).read_bytes(),
        "kernel_hip63/__init__.py": b"from ._core import probe",
        "kernel_hip63/launches": (tmp_path / "launches").read_bytes(),
    }
    wheel = write_wheel(tmp_path, "kernel_hip63", None, files)
    rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a,gfx1030", "--verify", "static")
    # conda-forge's HIP needs a newer host than this one may be.
    (tmp_path / "host").mkdir()
    shutil.copy(environment("hip63") / "lib/libstdc++.so.6", tmp_path / "host")
    host = [*without_rocm(environment("hip63")), "env", f"LD_LIBRARY_PATH={tmp_path}/host"]
    for wheel in tmp_path.glob("dist/*.whl"):
        wheel.rename(wheel.with_name(re.sub("-manylinux.*", "-linux_x86_64.whl", wheel.name)))
    python = pip_install(tmp_path / "venv", "--find-links", tmp_path / "dist", "kernel_hip63[device-all]")
    for gpus, errors in [("gfx90a", [0]), ("gfx1030,gfx90a", [0, 0]), ("gfx906", [INVALID_DEVICE_FUNCTION])]:
        assert errors_on(python, gpus, "kernel_hip63", host) == errors
    program = only(tmp_path, "venv/lib/**/launches")
    for gpus, expected in [("gfx906", {0: {True}}), ("gfx906,gfx90a", {0: {True}, 1: {False}})]:
        assert failed_ways(*host, *stand_in_gpu(gpus, tmp_path / "log"), program)[0] == expected
