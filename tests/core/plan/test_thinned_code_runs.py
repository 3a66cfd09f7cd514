"""The real HIP runtimes judge thinned files, over the stand-in GPU, which executes nothing."""

import hashlib
import mmap
import shutil
from pathlib import Path

import pytest

from kit.cases import GPUS, USES_BOTH, case
from kit.clients import environment, pip_install
from kit.device_code import compressed, embedded_payloads
from kit.programs import PYTHON, only, run
from kit.sandbox import LIBRARIES, stand_in_gpu, without_rocm
from kit.store import made_once
from kit.wheels import KERNEL, compile_module, compile_program, unzip, write_wheel

UNITS = {
    "first": KERNEL + "int second(); int first() { return launch() + second(); }",
    "second": KERNEL.replace("scale", "shift") + "int second() { return launch(); }",
}
LLD = ["-B/usr/lib/llvm-19/bin", "-fuse-ld=lld"]
LINKS = {
    "GNU ld": ["-shared"],
    "GNU ld, RELR": ["-shared", "-Wl,-z,pack-relative-relocs"],
    "lld": ["-shared", *LLD],
    "lld, RELR": ["-shared", *LLD, "-Wl,-z,pack-relative-relocs"],
    "PIE": ["-pie"],
    "PIE, lld": ["-pie", *LLD],
    "fixed address": ["-no-pie"],
}


def objects():
    def make(work):
        for name, source in UNITS.items():
            compile_program(work / f"{name}.o", source, "-c", "-fPIC", gpus=("gfx906", *GPUS))

    return sorted(made_once("inputs/two-units", make).glob("*.o"))


def dispatched(log):
    return [line.split()[1] for line in log.read_text().splitlines() if line.startswith("dispatch")]


def symbol_addresses(path):
    return run("nm", "--defined-only", path).stdout


@pytest.mark.parametrize("link", LINKS)
def test_hip_follows_the_moved_bundles(rockpack, tmp_path, link):
    source = 'int first(); extern "C" int main() { return first(); }'
    fat = compile_program(tmp_path / "libk.so", source, "-fPIC", *objects(), *LINKS[link], "-lamdhip64")
    assert ("(RELR)" in run("readelf", "-d", fat).stdout) == ("RELR" in link)
    wheel = write_wheel(tmp_path / "in", "k", None, {"k/libk.so": fat.read_bytes()})
    result = rockpack("build", wheel, "--gpu", "gfx90a", "--runtime", "system", "--verify", "static")
    assert "kept whole" not in result.stderr
    thin = unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out") / "k/libk.so"
    thin.chmod(0o755)
    assert thin.stat().st_size < fat.stat().st_size - 3 * 4096
    assert symbol_addresses(thin) == symbol_addresses(fat)

    opened = [PYTHON, "-c", f"import ctypes; exit(ctypes.CDLL('{thin}').main())"]
    command = opened if "-shared" in LINKS[link] else [thin]
    run(*stand_in_gpu("gfx90a", tmp_path / "log"), *command)
    assert dispatched(tmp_path / "log") == ["_Z5scalePff", "_Z5shiftPff"]
    refused = run(*stand_in_gpu("gfx1030", tmp_path / "other"), *command, status=None, may_crash=True)
    assert refused.returncode != 0 and "hipErrorNoBinaryForGpu" in refused.stderr


@pytest.mark.full
@pytest.mark.parametrize("name", ["kernel_only", "kernel_hip63"])
def test_a_bundled_runtime_dispatches_what_is_kept_and_refuses_the_rest(rockpack, tmp_path, name):
    rockpack("build", case(name), "--gpu", "gfx90a", "--verify", "static")
    site = unzip(only(tmp_path, "dist/*.whl"), tmp_path / "site")
    # conda-forge's HIP needs a newer host than this one may be.
    (tmp_path / "host").mkdir()
    shutil.copy(environment("hip63") / "lib/libstdc++.so.6", tmp_path / "host")
    host = [*without_rocm(environment("hip63")), "env", f"LD_LIBRARY_PATH={tmp_path}/host"]
    launch = [PYTHON, "-c", f"import {name}; exit({name}.probe())"]
    run(*host, *stand_in_gpu("gfx90a", tmp_path / "log"), *launch, cwd=site)
    assert dispatched(tmp_path / "log") == ["_Z5scalePff"]

    refused = run(
        *host, *stand_in_gpu("gfx1030", tmp_path / "other"), *launch, cwd=site, status=None, may_crash=True
    )
    # HIP 6.3 returns hipErrorInvalidDeviceFunction, and HIP 5.2 aborts.
    assert refused.returncode == 98 or "hipErrorNoBinaryForGpu" in refused.stderr
    assert dispatched(tmp_path / "other") == []


@pytest.mark.full
def test_hip_loads_a_bundle_that_was_compressed_again(rockpack, tmp_path):
    run("objcopy", "-O", "binary", "--only-section=.hip_fatbin", objects()[0], tmp_path / "plain")
    packed = compressed((tmp_path / "plain").read_bytes(), 2, "zstd")
    rockpack(
        "build",
        write_wheel(tmp_path / "in", "k", None, {"k/a.co": packed}),
        "--gpu",
        "gfx90a",
        "--verify",
        "static",
    )
    thin = unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out") / "k/a.co"
    script = (
        f"from ctypes import *; hip = CDLL('{environment('hip63')}/lib/libamdhip64.so.6'); hip.hipInit(0);"
        f"exit(hip.hipModuleLoadData(byref(c_void_p()), open('{thin}', 'rb').read()))"
    )
    run(*stand_in_gpu("gfx90a", tmp_path / "log"), PYTHON, "-c", script)
    run(*stand_in_gpu("gfx1030", tmp_path / "log"), PYTHON, "-c", script, status=209)


def digests(library: Path):
    with open(library, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return [
            {target: hashlib.sha256(code).digest() for target, code in payloads.items()}
            for payloads in embedded_payloads(library, data)
        ]


@pytest.mark.full
def test_large_holds_the_same_gfx1030_code_and_runs_it(rockpack, tmp_path):
    rockpack("build", case("large"), "--gpu", "gfx1030", "--verify", "static")
    python = pip_install(tmp_path / "venv", only(tmp_path, "dist/*.whl"))
    thin = only(tmp_path, "venv/lib/**/librocsparse.so.0")
    assert thin.stat().st_size <= 230_000_000
    kept = [{"gfx1030": payloads["gfx1030"]} for payloads in digests(LIBRARIES / "librocsparse.so.0")]
    assert len(kept) == 111 and digests(thin) == kept

    # A module that calls into the installed libraries, which the import of `large` has loaded.
    flags = ["-D__HIP_PLATFORM_AMD__", "-lrocsparse", "-lrocrand", "-lamdhip64"]
    caller = write_wheel(tmp_path, "caller", compile_module(tmp_path, USES_BOTH, "use_both()", *flags))
    unzip(caller, only(tmp_path, "venv/lib/*/site-packages"))
    launch = [python, "-I", "-c", "import large, caller; exit(caller.probe())"]
    run(*without_rocm(), *stand_in_gpu("gfx1030", tmp_path / "log"), *launch)
    kernels = " ".join(dispatched(tmp_path / "log"))
    assert "init_kernel" in kernels and "rocrand" in kernels
    refused = run(
        *without_rocm(), *stand_in_gpu("gfx90a", tmp_path / "other"), *launch, status=None, may_crash=True
    )
    assert "hipErrorNoBinaryForGpu" in refused.stderr
