"""Device code in each wrapping is found, thinned and, when it is damaged, refused."""

import struct
import zipfile

import pytest

from kit.cases import case
from kit.device_code import (
    DEVICE,
    MAGIC,
    bundle,
    bundle_of,
    code_object,
    compressed,
    embedded_payloads,
    fat_library,
    kpack_archive,
    kpack_library,
    payloads_of,
)
from kit.programs import only, run
from kit.wheels import compile_module, names_in, unzip, write_wheel

THREE = ("gfx1030", "gfx90a", "gfx942")


@pytest.fixture
def build(rockpack, tmp_path):
    """Builds a wheel of these files under k/, and unpacks the result into out/."""

    def run_build(files, *flags, status=0, module=None):
        wheel = write_wheel(tmp_path / "in", "k", module, {f"k/{path}": data for path, data in files.items()})
        result = rockpack("build", wheel, "--verify", "static", *flags, status=status)
        if status == 0:
            unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out")
        return result.stderr

    return run_build


def files_in(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_each_bundle_of_a_section_is_thinned(build, tmp_path):
    bundles = [bundle(*THREE, seed=seed) for seed in range(5)]
    fat = fat_library(tmp_path / "libk.so", bundles)
    build({"libk.so": fat.read_bytes()}, "--gpu", "gfx942,gfx1030")
    thin = tmp_path / "out/k/libk.so"
    kept = [{gpu: code_object(gpu, seed=seed) for gpu in ("gfx1030", "gfx942")} for seed in range(5)]
    assert list(embedded_payloads(thin)) == kept
    assert thin.stat().st_size < fat.stat().st_size - 4 * 20_000


def test_nothing_is_removed_unless_gpus_are_named(build, tmp_path):
    files = {"a.co": bundle(*THREE), "b_gfx906.hsaco": code_object("gfx906")}
    build(files)
    assert {name: (tmp_path / "out/k" / name).read_bytes() for name in files} == files


@pytest.mark.parametrize("method", ["zlib", "zstd"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_compressed_bundle_keeps_its_version_and_method(build, tmp_path, version, method):
    packed = compressed(bundle(*THREE), version, method)
    build({"a.co": packed}, "--gpu", "gfx90a")
    thin = (tmp_path / "out/k/a.co").read_bytes()
    assert thin[:8] == packed[:8]
    assert payloads_of(thin) == {"gfx90a": code_object("gfx90a")}


def test_compressed_and_plain_bundles_share_a_section(build, tmp_path):
    first, second, third = (bundle(*THREE, seed=seed) for seed in range(3))
    fat = fat_library(
        tmp_path / "libk.so", [compressed(first, 1, "zlib"), compressed(second, 3, "zstd"), third]
    )
    build({"libk.so": fat.read_bytes()}, "--gpu", "gfx90a")
    kept = [{"gfx90a": code_object("gfx90a", seed=seed)} for seed in range(3)]
    assert list(embedded_payloads(tmp_path / "out/k/libk.so")) == kept


def test_clang_reads_back_a_bundle_that_it_compressed(build, tmp_path):
    bundler = ["clang-offload-bundler-19", "-type=o", "-bundle-align=4096"]
    for gpu in THREE:
        (tmp_path / gpu).write_bytes(code_object(gpu))
    targets = ",".join(["host-x86_64-unknown-linux", *(DEVICE + gpu for gpu in THREE)])
    inputs = [f"-input={name}" for name in ("/dev/null", *THREE)]
    run(*bundler, "-compress", f"-targets={targets}", *inputs, "-output=a.co", cwd=tmp_path)
    assert (tmp_path / "a.co").read_bytes().startswith(b"CCOB")

    build({"a.co": (tmp_path / "a.co").read_bytes()}, "--gpu", "gfx942")
    unbundle = [*bundler, "-unbundle", "-input=out/k/a.co", "-output=back"]
    run(*unbundle, f"-targets={DEVICE}gfx942", cwd=tmp_path)
    assert (tmp_path / "back").read_bytes() == code_object("gfx942")
    assert "Can't find bundles" in run(*unbundle, f"-targets={DEVICE}gfx90a", cwd=tmp_path, status=1).stderr


@pytest.mark.parametrize(
    ("gpu", "kept"),
    [
        ("gfx90a", ["gfx90a:xnack+", "gfx90a:xnack-"]),
        ("gfx90a:xnack+", ["gfx90a:xnack+"]),
        ("gfx1100", ["gfx11-generic", "gfx1100"]),
        ("gfx115X-all", ["gfx11-generic"]),
    ],
)
def test_features_and_generic_targets_decide_what_stays(build, tmp_path, gpu, kept):
    build({"a.co": bundle("gfx90a:xnack+", "gfx90a:xnack-", "gfx11-generic", "gfx1100")}, "--gpu", gpu)
    assert list(payloads_of((tmp_path / "out/k/a.co").read_bytes())) == kept


def test_a_layout_that_is_unsafe_stays_whole(build, tmp_path):
    fat = fat_library(tmp_path / "libk.so", [bundle(*THREE), bundle(*THREE, seed=1)], unwrapped=1)
    said = build({"libk.so": fat.read_bytes()}, "--gpu", "gfx90a")
    assert "k/libk.so is kept whole" in said and "no HIP wrapper points to" in said
    assert (tmp_path / "out/k/libk.so").read_bytes() == fat.read_bytes()


def test_a_library_without_section_headers_is_read_and_stays_whole(build, tmp_path):
    fat = fat_library(tmp_path / "libk.so", [bundle(*THREE)], "-Wl,--no-as-needed", "-lamdhip64")
    run("llvm-objcopy-19", "--strip-sections", fat)
    files, system = {"libk.so": fat.read_bytes()}, ("--runtime", "system")
    assert "it has gfx1030, gfx90a, gfx942" in build(files, *system, "--gpu", "gfx1100", status=3)
    assert "k/libk.so is kept whole" in build(files, *system, "--gpu", "gfx90a")


def test_a_file_may_hold_several_bundles(build, tmp_path):
    build({"a.co": bundle(*THREE) + bytes(100) + bundle(*THREE, seed=1)}, "--gpu", "gfx90a")
    thin = (tmp_path / "out/k/a.co").read_bytes()
    assert payloads_of(thin) == {"gfx90a": code_object("gfx90a")}
    assert payloads_of(thin, thin.rindex(MAGIC)) == {"gfx90a": code_object("gfx90a", seed=1)}


def test_only_other_gpus_files_are_dropped(build, tmp_path):
    kept = {
        "hsa/gfx942/gemm/a.co": code_object("gfx942"),
        "lib/aotriton.images/amd-gfx110x/flash/a.aks2": b"1",
        "lib/aotriton.images/amd-gfx942/flash/a.aks2": b"2",
        "hsa/gfx1100/gemm/a.co": code_object("gfx1100"),
        "hsa/future.hsaco": code_object("gfx9999"),
        "share/miopen/db/gfx942130.db.txt": b"tuning, which gfx1100 may lack",
        "include/gemm_gfx90a.h": b"",
        "tuning_gfx90a.py": b"",
        "dialogue.co": b"not every .co is a code object",
    }
    dropped = {
        "hsa/gfx90a/gemm/a.co": code_object("gfx90a"),
        "lib/aotriton.images/amd-gfx115x/flash/a.aks2": b"3",
        "share/miopen/db/gfx90878.HIP.fdb.txt": b"",
    }
    build(kept | dropped, "--gpu", "gfx942,gfx1100")
    assert files_in(tmp_path / "out/k") == sorted([*kept, "__init__.py"])


def test_device_file_is_unchanged(rockpack, tmp_path):
    rockpack("build", case("device_file"), "--gpu", "gfx90a", "--verify", "static")
    name = "device_file/kernel_gfx90a.hsaco"
    with (
        zipfile.ZipFile(case("device_file")) as before,
        zipfile.ZipFile(only(tmp_path, "dist/*.whl")) as after,
    ):
        assert after.read(name) == before.read(name)


def test_kpack_archives_travel_with_their_library(build, tmp_path):
    library = kpack_library(
        tmp_path / "rocm/lib/libk.so", "../.kpack/k_@GFXARCH@.kpack", "-Wl,-soname,libk.so"
    )
    (tmp_path / "rocm/.kpack").mkdir()
    for gpu in THREE:
        (tmp_path / f"rocm/.kpack/k_{gpu}.kpack").write_bytes(kpack_archive(gpu))
    module = compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", library, f"-Wl,-rpath,{library.parent}")

    build({}, "--gpu", "gfx942", module=module)
    archives = only(tmp_path, "out/**/libk*.so").parent / "../.kpack"
    assert files_in(archives) == ["k_gfx942.kpack"]
    assert (archives / "k_gfx942.kpack").read_bytes() == kpack_archive("gfx942")

    said = build({}, "--gpu", "gfx1100", module=module, status=3)
    assert "has no device code for gfx1100" in said and "it has gfx1030, gfx90a, gfx942" in said


def test_a_kpack_library_without_archives_has_a_hole(build, tmp_path):
    library = kpack_library(tmp_path / "libk.so", "../.kpack/k_@GFXARCH@.kpack")
    said = build({"lib/libk.so": library.read_bytes()}, "--gpu", "gfx942", status=3)
    assert "../.kpack/k_*.kpack" in said


def changed(data, offset, layout, value):
    return data[:offset] + struct.pack(layout, value) + data[offset + struct.calcsize(layout) :]


GOOD = bundle("gfx90a", "gfx942")
FIRST_DEVICE_ENTRY = 32 + 24 + 25
ZLIB = compressed(GOOD, 3, "zlib")
DAMAGED = {
    "ends inside its table": GOOD[:60],
    "is truncated: hipv4-amdgcn-amd-amdhsa--gfx942": GOOD[:-1],
    "the limit is 4096": changed(GOOD, 24, "<Q", 2**60),
    "an entry's id is": changed(GOOD, 24, "<Q", 4),
    "no entry accounts for its bytes": changed(GOOD, 24, "<Q", 2),
    "overlaps": changed(GOOD, FIRST_DEVICE_ENTRY + 8, "<Q", 30_000),
    "bytes at offset 18446744073709551615": changed(GOOD, FIRST_DEVICE_ENTRY, "<Q", 2**64 - 1),
    "section headers reach past its end": changed(GOOD, FIRST_DEVICE_ENTRY + 8, "<Q", 10_000),
    "entry for gfx90a holds code for gfx906": bundle_of({"gfx90a": code_object("gfx906")}),
    "two entries for": GOOD.replace(b"gfx942", b"gfx90a"),
    "ends inside its header": ZLIB[:10],
    "and there are": ZLIB[:-1],
    "compressed data ends early": compressed(GOOD, 1, "zlib")[:-100],
    "does not decompress": changed(ZLIB, 1000, "<Q", 0),
    "decompresses to more": changed(ZLIB, 16, "<Q", 100),
    "decompresses to less": changed(ZLIB, 16, "<Q", 10**6),
    "the limit is 16 GiB": changed(ZLIB, 16, "<Q", 2**50),
    "format 4": changed(ZLIB, 4, "<H", 4),
    "unknown method 2": changed(ZLIB, 6, "<H", 2),
}


@pytest.mark.parametrize("cause", DAMAGED)
def test_a_damaged_bundle_is_an_error(build, tmp_path, cause):
    said = build({"a.co": DAMAGED[cause]}, "--gpu", "gfx90a", status=1)
    assert "k/a.co" in said and cause in said
    assert not list(tmp_path.glob("dist/**/*.whl"))


LONG = bundle_of({gpu: code_object(gpu, size=400_000) for gpu in ("gfx90a", "gfx942")})
BEHIND_THE_TABLE = {
    "does not decompress": changed(compressed(LONG, 3, "zlib"), 700_000, "<Q", 0),
    "decompresses to less": changed(compressed(LONG, 3, "zstd"), 16, "<Q", 10**7),
    "holds code for gfx906": compressed(
        bundle_of({"gfx90a": code_object("gfx90a"), "gfx942": code_object("gfx906")}), 2, "zstd"
    ),
}


@pytest.mark.parametrize("flags", [[], ["--gpu", "gfx90a"], ["--dry-run"]], ids=["whole", "thinned", "dry"])
@pytest.mark.parametrize("cause", BEHIND_THE_TABLE)
def test_damage_behind_a_compressed_table_is_an_error_with_any_cache(build, rockpack, tmp_path, cause, flags):
    for _ in ["cold", "warm"]:
        assert cause in build({"a.co": BEHIND_THE_TABLE[cause]}, *flags, "--cache-dir", "cache", status=1)
    assert cause in rockpack("inspect", only(tmp_path, "in/*.whl"), status=1).stderr


def test_a_compressed_file_that_is_dropped_is_read_no_further_than_its_table(build, tmp_path):
    other = changed(compressed(bundle_of({"gfx942": code_object("gfx942")}), 3, "zstd"), 16, "<Q", 10**7)
    build({"k_gfx90a.co": bundle("gfx90a"), "k_gfx942.co": other}, "--gpu", "gfx90a")
    assert [path.name for path in (tmp_path / "out/k").glob("*.co")] == ["k_gfx90a.co"]


def test_thinning_needs_no_temporary_folder(rockpack, tmp_path):
    wheel = write_wheel(tmp_path / "in", "k", None, {"k/a.co": compressed(LONG, 3, "zstd")})
    rockpack("repair", wheel, "--gpu", "gfx90a", env={"TMPDIR": tmp_path / "absent"})
    thinned = unzip(only(tmp_path, "wheelhouse/*.whl"), tmp_path / "out") / "k/a.co"
    assert payloads_of(thinned.read_bytes()) == {"gfx90a": code_object("gfx90a", size=400_000)}


def test_a_thinned_file_is_still_held_against_record(rockpack, tmp_path):
    packed = compressed(LONG, 3, "zstd")
    wheel = write_wheel(tmp_path / "in", "k", None, {"k/a.co": packed})
    with zipfile.ZipFile(wheel) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, data in (members | {"k/a.co": changed(packed, 24, "<Q", 0)}).items():
            archive.writestr(name, data)
    said = rockpack("build", wheel, "--gpu", "gfx90a", "--no-cache", status=1).stderr
    assert "does not have the SHA-256 that RECORD gives it" in said


def test_a_dry_run_leaves_the_cache_alone(rockpack, tmp_path):
    wheel = write_wheel(tmp_path / "in", "k", None, {"k/a.co": compressed(LONG, 3, "zstd")})
    rockpack("build", wheel, "--gpu", "gfx90a", "--dry-run", "--cache-dir", "cache")
    assert not (tmp_path / "cache").exists()


def test_a_bundle_cannot_reach_into_the_next(build, tmp_path):
    fat = fat_library(tmp_path / "libk.so", [GOOD[:30_000], GOOD])
    assert "bundle 1 of k/libk.so is truncated" in build({"libk.so": fat.read_bytes()}, status=1)


@pytest.mark.parametrize(
    "archive",
    [
        kpack_archive("gfx90a")[:-5],
        kpack_archive("gfx90a")[:999],
    ],
    ids=["table", "data"],
)
def test_a_damaged_kpack_archive_is_an_error(build, archive):
    assert "k/a.kpack is truncated" in build({"a.kpack": archive}, status=1)


def test_data_beside_library_keeps_its_gpus_file_and_the_shared_one(rockpack, tmp_path):
    rockpack("build", case("data_beside_library"), "--gpu", "gfx90a", "--verify", "static")
    data = [
        name.rpartition("/")[2] for name in names_in(only(tmp_path, "dist/*.whl")) if name.endswith(".dat")
    ]
    assert sorted(data) == ["TensileLibrary_Type_SS_fallback.dat", "TensileLibrary_lazy_gfx90a.dat"]
