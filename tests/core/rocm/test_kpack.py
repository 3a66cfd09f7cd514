"""A kpack archive serves many libraries, and each is judged by its own keys."""

import re

import pytest

from kit.device_code import code_object, kpack_archive, kpack_library, zstd
from kit.programs import only, run
from kit.projects import plans, write_config
from kit.wheels import compile_module, compile_program, library, unzip, write_wheel

SEARCH = "../.kpack/all_@GFXARCH@.kpack"
OWN = ["lib/libk.so#0", "lib/libk.so#1"]
OTHER = ["lib/libother.so#0"]


def wheel_over(folder, keys, *link, packed=False):
    split = kpack_library(folder / "rocm/lib/libk.so", SEARCH, "-Wl,-soname,libk.so", bundles=2)
    (folder / "rocm/.kpack").mkdir()
    (folder / "rocm/.kpack/all_gfx90a.kpack").write_bytes(kpack_archive("gfx90a", keys, packed))
    module = compile_module(folder, "", "7", "-Wl,--no-as-needed", split, f"-Wl,-rpath,{split.parent}", *link)
    return write_wheel(folder, "pkg", module)


@pytest.mark.parametrize(
    ("keys", "complaint"),
    [(OWN[:1], "for gfx90a in 1 of its 2 bundles"), (OTHER, "they hold only other libraries' code")],
)
def test_an_archive_that_lacks_the_librarys_keys_is_a_hole(rockpack, tmp_path, keys, complaint):
    assert complaint in rockpack("build", wheel_over(tmp_path, keys), "--gpu", "gfx90a", status=3).stderr


@pytest.mark.parametrize("packed", [False, True])
def test_a_package_gets_only_its_own_part_of_an_archive(rockpack, tmp_path, packed):
    rockpack(
        "build", wheel_over(tmp_path, OTHER + OWN, packed=packed), "--gpu", "gfx90a", "--verify", "static"
    )
    archive = only(unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out"), "**/all_*.kpack").read_bytes()
    codes = [code_object("gfx90a", seed=seed) for seed in range(3)]
    assert [(zstd(code) if packed else code) in archive for code in codes] == [False, True, True]
    assert b"libother" not in archive


def test_a_library_from_a_deep_folder_still_reaches_its_archives(rockpack, tmp_path):
    split = kpack_library(tmp_path / "rocm/lib/a/b/libk.so", "../../" + SEARCH, "-Wl,-soname,libk.so")
    (tmp_path / "rocm/.kpack").mkdir()
    (tmp_path / "rocm/.kpack/all_gfx90a.kpack").write_bytes(kpack_archive("gfx90a"))
    module = compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", split, f"-Wl,-rpath,{split.parent}")
    rockpack("build", write_wheel(tmp_path, "pkg", module), "--gpu", "gfx90a", "--verify", "load")
    bundled = only(unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out"), "**/libk*.so")
    assert (bundled.parent / "../../../.kpack/all_gfx90a.kpack").read_bytes() == kpack_archive("gfx90a")


@pytest.mark.parametrize("reads_kpack", [False, True])
def test_only_a_hip_that_links_the_reader_will_do(rockpack, tmp_path, reads_kpack):
    library(tmp_path / "hip", "libamd_comgr.so.3", "")
    reader = library(tmp_path / "hip", "librocm_kpack.so.0", "") if reads_kpack else []
    hip = library(tmp_path / "hip", "libamdhip64.so.7", "", "-Wl,--no-as-needed", *reader)
    said = rockpack(
        "build", wheel_over(tmp_path, OWN, *hip), "--dry-run", status=0 if reads_kpack else 3
    ).stderr
    assert ("does not link librocm_kpack.so" in said) != reads_kpack


def test_components_share_one_archive(tmp_path):
    names = ["rocrand", "rocsparse"]
    for name in names:
        kpack_library(tmp_path / f"rocm/lib/lib{name}.so.1", SEARCH, f"-Wl,-soname,lib{name}.so.1")
    (tmp_path / "rocm/.kpack").mkdir()
    keys = [f"lib/lib{name}.so.1#0" for name in names]
    (tmp_path / "rocm/.kpack/all_gfx90a.kpack").write_bytes(kpack_archive("gfx90a", keys))
    packages = [{"name": name, "components": [name]} for name in names]
    first, second = plans(write_config(tmp_path, *packages, rocm="rocm", gpus=["gfx90a"], formats=["conda"]))
    assert [sum(file["path"].endswith(".kpack") for file in plan["files"]) for plan in (first, second)] == [
        1,
        0,
    ]
    assert [each for each in second["requirements"] if each.startswith("rocrand ==")]


@pytest.mark.parametrize(
    ("specific", "keys", "gpu", "hip", "status"),
    [
        ("gfx90a:xnack-", OTHER, "gfx90a", "7.14", 3),
        ("gfx90a:xnack-", OWN[:1], "gfx90a", "7.14", 3),
        ("gfx90a:xnack-", OTHER, "", "7.14", 3),
        ("gfx90a:xnack-", OWN, "gfx90a", "7.14", 0),
        ("gfx90a:xnack+", OTHER, "gfx90a", "7.14", 0),
        ("gfx90a:xnack+", OTHER, "gfx90a:xnack+", "7.14", 3),
        ("gfx90a:xnack-", OTHER, "gfx90a", "7.15", 0),
    ],
)
def test_older_hips_open_only_the_most_specific_archive(rockpack, tmp_path, specific, keys, gpu, hip, status):
    library(tmp_path / "hip", "libamd_comgr.so.3", "")
    reader = library(tmp_path / "hip", "librocm_kpack.so.0", "")
    runtime = library(tmp_path / "hip", "libamdhip64.so.7", "", "-Wl,--no-as-needed", *reader)
    runtime[0].rename(f"{runtime[0]}.{hip[2:]}.1")
    runtime[0].symlink_to(f"libamdhip64.so.{hip}.1")
    wheel = wheel_over(tmp_path, OWN, *runtime)
    (tmp_path / f"rocm/.kpack/all_{specific}.kpack").write_bytes(kpack_archive(specific, keys))
    said = rockpack("build", wheel, *(["--gpu", gpu] if gpu else []), "--dry-run", status=status).stderr
    assert (f"the kpack archive for {specific} lacks" in said) == (status == 3)
    if hip == "7.15":
        rockpack("build", wheel, "--gpu", gpu, "--verify", "static")
        rockpack("verify", "dist", "--level", "static")


def test_inspect_reads_a_lone_librarys_archives(rockpack, tmp_path):
    wheel_over(tmp_path, OWN)
    (tmp_path / "rocm/.kpack/all_gfx1030.kpack").write_bytes(kpack_archive("gfx1030", OWN[:1]))
    assert re.search("runs on +gfx90a\n", rockpack("inspect", "rocm/lib/libk.so").stdout)


@pytest.mark.parametrize(("second", "status"), [("two", 0), ("renamed", 3)])
def test_each_registered_kernel_is_sought_under_its_bundles_key(rockpack, tmp_path, second, status):
    def code(name):
        flags = ["-target", "amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-x", "cl", "-"]
        run("clang-15", *flags, "-o", tmp_path / "code", stdin=f"kernel void {name}() {{}}")
        return (tmp_path / "code").read_bytes()

    runtime = library(
        tmp_path / "hip",
        "libamdhip64.so.7",
        """extern "C" void* __hipRegisterFatBinary(void* wrapper) { return wrapper; }
        extern "C" void __hipRegisterFunction() {}""",
    )
    registers = """
        extern "C" char wrappers[] __attribute__((visibility("hidden")));
        extern "C" void* __hipRegisterFatBinary(void*);
        extern "C" void __hipRegisterFunction(void*, void*, const char*, const char*,
                                              long, long, long, long, long, long);
        __attribute__((constructor)) static void start() {
          __hipRegisterFunction(__hipRegisterFatBinary(wrappers), 0, "one", "one", 0, 0, 0, 0, 0, 0);
          __hipRegisterFunction(__hipRegisterFatBinary(wrappers + 24), 0, "two", "two", 0, 0, 0, 0, 0, 0);
        }"""
    unit = compile_program(tmp_path / "registers.o", registers, "-c", "-fPIC")
    split = kpack_library(tmp_path / "libk.so", SEARCH, unit, *runtime, bundles=2)
    files = {
        "pkg/lib/libk.so": split.read_bytes(),
        "pkg/.kpack/all_gfx90a.kpack": kpack_archive("gfx90a", OWN, codes=[code("one"), code(second)]),
    }
    words = ["--gpu", "gfx90a", "--exclude", "libamdhip64.so*", "--verify", "load"]
    wheel = write_wheel(tmp_path, "pkg", None, files)
    said = rockpack("build", wheel, *words, env={"LD_LIBRARY_PATH": tmp_path / "hip"}, status=status).stderr
    assert (
        "libk.so registers two, which its code for gfx90a lacks" if status else "kernels: 2 for gfx90a"
    ) in said
