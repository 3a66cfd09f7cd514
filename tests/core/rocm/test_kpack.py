"""A kpack archive serves many libraries, and each is judged by its own keys."""

import pytest

from kit.device_code import code_object, kpack_archive, kpack_library, zstd
from kit.programs import only
from kit.projects import plans, write_config
from kit.wheels import compile_module, library, unzip, write_wheel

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
