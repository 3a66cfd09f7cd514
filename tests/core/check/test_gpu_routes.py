"""Whatever reaches a GPU needs that GPU's runs, and each package of a build may have GPUs of its own."""

import json
import shutil

import pytest

from kit.device_code import bundle, code_object, fat_library
from kit.programs import only
from kit.projects import record_of, write_config
from kit.verifying import verify
from kit.wheels import compile_library, compile_module, library, write_wheel

OPENS_HIP = b"import ctypes\ndef hip():\n    return ctypes.CDLL('libamdhip64.so.5')\n"


def gpus_by_name(rockpack):
    found = {}
    for row in json.loads(rockpack("status", "dist", "--json", status=(0, 5)).stdout)["rows"]:
        found.setdefault(row["name"], []).append(row["gpu"])
    return found


def wheel_for(route, folder):
    if route == "host library":
        return write_wheel(folder, "pkg", compile_module(folder, "", "1", "-Wl,--no-as-needed", "-lrocrand"))
    opener = '#include <dlfcn.h>\nvoid* hip() { return dlopen("librocblas.so", RTLD_NOW); }'
    files = {
        "script": {"pkg/gpu.py": OPENS_HIP},
        "linker's name": {"pkg/gpu.py": b"hip = CDLL(ctypes.util.find_library('amdhip64'))\n"},
        "comment": {"pkg/gpu.py": b"# ctypes.CDLL('libamdhip64.so')\n"},
        "native": {"pkg/libopen.so": compile_library(folder / "libopen.so", opener).read_bytes()},
        "code object": {"pkg/kernel.hsaco": code_object("gfx90a")},
        "monitor": {"pkg/smi.py": OPENS_HIP.replace(b"libamdhip64", b"libamd_smi")},
    }
    return write_wheel(folder, "pkg", None, files[route])


@pytest.mark.parametrize("named", [None, "gfx90a"])
@pytest.mark.parametrize("route", ["host library", "script", "linker's name", "native", "code object"])
def test_each_way_to_a_gpu_needs_its_run(rockpack, tmp_path, route, named):
    flags = ["--gpu", named] if named else []
    rockpack("build", wheel_for(route, tmp_path), *flags, "--runtime", "system", "--verify", "load")
    assert gpus_by_name(rockpack) == {"pkg": [named or "any"]}
    rockpack("status", "dist", status=5)
    if route != "code object":
        alone = shutil.copy(only(tmp_path, "dist/*.whl"), tmp_path)
        report = verify(alone, *flags, "--exclude", "librocrand*", "--level", "gpu", status=4)
        assert report.run["gpu"] == (named or "any") and report.outcomes("gpu") == {"device": "not_run"}


@pytest.mark.parametrize("route", ["monitor", "comment"])
def test_a_library_that_only_monitors_or_a_comment_is_no_way(rockpack, tmp_path, route):
    rockpack("build", wheel_for(route, tmp_path))
    assert gpus_by_name(rockpack) == {"pkg": ["none"]}


@pytest.mark.parametrize(("route", "gpu"), [("script", "none"), ("code object", "any")])
def test_empty_gpus_overrule_a_name_in_the_code_but_not_kernels(rockpack, tmp_path, route, gpu):
    write_config(tmp_path, {"wheel": wheel_for(route, tmp_path), "gpus": []}, gpus=["gfx1030"])
    rockpack("build", "--verify", "load")
    assert gpus_by_name(rockpack) == {"pkg": [gpu]}


def test_the_record_and_inspect_have_the_facts(rockpack, tmp_path):
    files = {
        "pkg/gpu.py": OPENS_HIP,
        "pkg-1.0.dist-info/entry_points.txt": b"[console_scripts]\ngo = pkg:probe\n",
    }
    rockpack(
        "build", write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "1"), files), "--verify", "static"
    )
    record = record_of(tmp_path / "dist")
    assert (record["modules"], record["commands"]) == ({"pkg/_core.abi3.so": "pkg._core"}, ["go"])
    assert "opened name" in rockpack("inspect", "dist").stdout


@pytest.fixture
def packages(tmp_path):
    """`base` has no GPU code, and `app` links to it. `extra` stands apart."""
    base = library(tmp_path / "base/lib", "libbase.so.1", "int f() { return 1; }")[0]
    both = [bundle("gfx90a", "gfx1030")]
    fat_library(tmp_path / "app/lib/libapp.so", both, "-Wl,--no-as-needed", base)
    fat_library(tmp_path / "extra/lib/libextra.so", both)
    return {name: {"name": name, "files": {f"{name}/": "."}} for name in ["base", "app", "extra"]}


def test_a_package_with_no_gpu_code_is_fine_beside_one_that_has_some(rockpack, packages, tmp_path):
    write_config(tmp_path, packages["base"], packages["app"], gpus=["gfx90a"], runtime="system")
    rockpack("build", "--verify", "load")
    assert gpus_by_name(rockpack) == {"base": ["none"], "app": ["gfx90a"]}
    (tmp_path / "rockpack.yaml").unlink()
    rockpack("verify", "dist", "--level", "load")


def test_but_not_alone_or_with_gpus_of_its_own(rockpack, packages, tmp_path):
    write_config(tmp_path, packages["base"], gpus=["gfx90a"])
    assert "has no device code" in rockpack("build", status=3).stderr
    write_config(tmp_path, packages["base"] | {"gpus": ["gfx90a"]}, packages["extra"], gpus=["gfx90a"])
    assert (
        "base is built for gfx90a, but has no device code" in rockpack("build", "--dry-run", status=3).stderr
    )


def test_nor_beside_another_pythons_build_of_itself(rockpack, tmp_path):
    kernels = {"pkg/kernel.hsaco": code_object("gfx90a")}
    wheels = [
        write_wheel(tmp_path, "pkg", None, files, tag=f"{python}-none-any")
        for python, files in [("py311", kernels), ("py312", {})]
    ]
    assert "has no device code" in rockpack("build", *wheels, "--gpu", "gfx90a", "--dry-run", status=3).stderr


def test_a_package_has_its_own_gpus(rockpack, packages, tmp_path):
    own = [packages["base"] | {"gpus": []}, packages["app"], packages["extra"] | {"gpus": ["gfx1030"]}]
    write_config(tmp_path, *own, gpus=["gfx90a"], runtime="system")
    rockpack("build", "--verify", "static")
    assert gpus_by_name(rockpack) == {"base": ["none"], "app": ["gfx90a"], "extra": ["gfx1030"]}
    assert record_of(tmp_path / "dist", "extra*")["device_targets"] == ["gfx1030"]

    rockpack("build", "--each-gpu", "--verify", "static", "-o", "each")
    built = {f"{path.parent.name}/{path.name.split('-')[0]}" for path in tmp_path.glob("each/*/*.whl")}
    assert built == {"gfx90a/base", "gfx90a/app", "gfx1030/base", "gfx1030/extra"}


def test_each_host_is_split_for_its_own_gpus(rockpack, tmp_path):
    files = {f"{{}}/{gpu}.hsaco": code_object(gpu) for gpu in ["gfx90a", "gfx1030"]}
    wheels = {
        name: write_wheel(tmp_path, name, None, {path.format(name): code for path, code in files.items()})
        for name in ["wide", "narrow"]
    }
    narrow = {"wheel": wheels["narrow"], "gpus": ["gfx1030"]}
    write_config(tmp_path, {"wheel": wheels["wide"]}, narrow, gpus=["gfx90a", "gfx1030"], split_gpus=True)
    rockpack("build", "--verify", "static")
    devices = {name for name in gpus_by_name(rockpack) if "device" in name}
    assert devices == {"wide-device-gfx90a", "wide-device-gfx1030", "narrow-device-gfx1030"}


@pytest.mark.parametrize("flags", [[], ["--split-gpus"]])
def test_a_package_cannot_have_a_gpu_that_its_sibling_lacks(rockpack, tmp_path, flags):
    kernels = write_wheel(tmp_path, "kernels", None, {"kernels/k.hsaco": code_object("gfx90a")})
    app = write_wheel(tmp_path, "app", None, metadata="Requires-Dist: kernels\n")
    write_config(tmp_path, {"wheel": kernels, "gpus": ["gfx90a"]}, {"wheel": app}, gpus=["gfx90a", "gfx1030"])
    said = rockpack("build", *flags, "--dry-run", status=3).stderr
    assert "app needs kernels, which is not built for gfx1030" in said
