"""A library that lacks the data that it cannot work without fails the build."""

import zlib

import pytest

from kit.device_code import bundle, code_object, fat_library, msgpack, tensile_index
from kit.programs import only
from kit.projects import bundled, errors_in, planned_paths, write_config
from kit.verifying import verify
from kit.wheels import compile_module, library, write_wheel

PART = "TensileLibrary_Type_SS_gfx90a"
SHARED = "TensileLibrary_Type_HH_fallback"
INDEX = "TensileLibrary_lazy_gfx90a.dat"
KERNELS = {
    INDEX: tensile_index(PART, SHARED),
    f"{PART}.dat": msgpack({}),
    f"{PART}.co": code_object("gfx90a"),
    f"{SHARED}.dat": msgpack({}),
    f"{SHARED}_gfx90a-xnack-.hsaco": code_object("gfx90a:xnack-"),
    "Kernels.so-000-gfx90a-xnack-.hsaco": code_object("gfx90a:xnack-"),
    "Kernels.so-000-gfx90a-xnack+.hsaco": code_object("gfx90a:xnack+"),
    # What this one names is missing, which matters only for its own GPU.
    "TensileLibrary_lazy_gfx942.dat": tensile_index("TensileLibrary_Type_SS_gfx942"),
}


@pytest.fixture(scope="module")
def binaries(tmp_path_factory):
    work = tmp_path_factory.mktemp("rocblas")
    rocblas = library(work, "librocblas.so.5", 'const char* helpers() { return "Kernels.so-000-"; }')[0]
    own = fat_library(work / "libown.so", [bundle("gfx90a")])
    return {"k/librocblas.so.5": rocblas.read_bytes(), "k/libown.so": own.read_bytes()}


@pytest.fixture
def wheel_of(binaries, tmp_path):
    def write(kernels, folder="k/rocblas/library", **more):
        files = {f"{folder}/{name}": data for name, data in kernels.items()}
        return write_wheel(tmp_path / "in", "k", None, binaries | files | more)

    return write


def without(name):
    return {each: data for each, data in KERNELS.items() if each != name}


@pytest.mark.parametrize("flags", [(), ("--gpu", "gfx90a")])
class TestWithAndWithoutANamedGpu:
    def test_complete_kernels_pass(self, rockpack, wheel_of, flags):
        assert "warning" not in rockpack("build", wheel_of(KERNELS), "--verify", "static", *flags).stderr

    def test_no_kernels_at_all(self, rockpack, wheel_of, flags):
        said = rockpack("build", wheel_of({}), *flags, status=3).stderr
        assert errors_in(said) == ["k: librocblas.so.5 lacks its data, rocblas/library"]

    @pytest.mark.parametrize("name", list(KERNELS)[1:6])
    def test_a_file_that_it_opens_is_missing(self, rockpack, wheel_of, flags, name):
        said = rockpack("build", wheel_of(without(name)), *flags, status=3).stderr
        assert errors_in(said) == [
            "k: librocblas.so.5 lacks 1 file of rocblas/library that it opens for gfx90a"
        ]
        assert name.replace("-xnack-", "*") in said


@pytest.mark.parametrize(
    ("kernels", "complaint"),
    [
        (without(INDEX), "has no index"),
        (KERNELS | {INDEX: b""}, "has a damaged index"),
        (without(INDEX) | {"TensileLibrary_gfx90a.dat": KERNELS[INDEX][:-20]}, "has a damaged index"),
        (without(f"{PART}.co") | {INDEX: msgpack({"parts": {PART: 0}})}, "lacks 1 file"),
        (
            without(f"{PART}.co") | {INDEX: msgpack({"rows": [{"type": "Deferred", "file": PART}]})},
            "lacks 1 file",
        ),
        (KERNELS | {INDEX: KERNELS[INDEX][:-20]}, "has a damaged index"),
        (
            KERNELS | {"hipblasltExtOpLibrary.dat": msgpack({"a": {"co_path": "extop_gfx90a.co"}})},
            "extop_gfx90a",
        ),
    ],
)
def test_the_indexes_are_read(rockpack, wheel_of, kernels, complaint):
    assert complaint in rockpack("build", wheel_of(kernels), "--gpu", "gfx90a", status=3).stderr


def test_compressed_indexes_and_parts_are_read(rockpack, wheel_of):
    packed = {name: data for name, data in KERNELS.items() if not name.endswith(".dat")}
    packed |= {
        f"{name}.zlib": zlib.compress(data + bytes(100_000))
        for name, data in KERNELS.items()
        if name not in packed
    }
    words = ["--gpu", "gfx90a", "--verify", "static"]
    assert "warning" not in rockpack("build", wheel_of(packed), *words).stderr
    for changes, complaint in [
        ({f"{PART}.dat.zlib": None}, "lacks 1 file"),
        ({f"{INDEX}.zlib": packed[f"{INDEX}.zlib"][:-9]}, "damaged zlib stream"),
    ]:
        kernels = {name: data for name, data in (packed | changes).items() if data is not None}
        assert complaint in rockpack("build", wheel_of(kernels), *words, status=3).stderr


@pytest.mark.parametrize("ending", [".dat.zst", ".yaml"])
def test_an_index_under_an_unknown_name_is_not_run(wheel_of, ending):
    wheel = wheel_of(without(INDEX) | {INDEX.replace(".dat", ending): b"new"})
    assert verify(wheel, "--level", "static", status=4).outcomes("static")["data"] == "not_run"


@pytest.mark.parametrize(
    "kernels",
    [
        KERNELS | {INDEX: msgpack([PART])},
        KERNELS | {INDEX: msgpack({"library": {"type": "Deferred", "file": "part-1"}})},
        without(INDEX) | {"TensileLibrary_gfx90a.dat": b"\xc1 another format"},
        without(INDEX) | {"TensileLibrary.yaml": b""},
        KERNELS | {"hipblasltExtOpLibrary.dat": msgpack({"softmax": {"object": "extop_gfx90a.co"}})},
        {name.replace("TensileLibrary", "Catalog"): data for name, data in KERNELS.items()},
    ],
)
def test_a_folder_whose_index_was_not_understood_is_not_run(wheel_of, kernels):
    assert verify(wheel_of(kernels), "--level", "static", status=4).outcomes("static")["data"] == "not_run"


@pytest.mark.parametrize("name", ["hipblasltExtOpLibrary.dat", "hipblasltTransform.hsaco"])
def test_hipblaslt_needs_the_files_of_its_other_operations(rockpack, tmp_path, name):
    files = {
        "k/libhipblaslt.so.1": library(
            tmp_path, "libhipblaslt.so.1", f'const char* file() {{ return "{name}"; }}'
        )[0].read_bytes(),
        f"k/hipblaslt/library/{INDEX}": tensile_index(),
    }
    said = rockpack(
        "build", write_wheel(tmp_path / "in", "k", None, files), "--gpu", "gfx90a", status=3
    ).stderr
    assert name.replace(".", "*.") in said


def test_another_tools_wheel_is_judged_too(wheel_of):
    assert verify(wheel_of({}), "--level", "static", status=3).outcomes("static")["data"] == "failed"


def test_kernels_elsewhere_count_only_if_the_library_is_told(rockpack, wheel_of):
    elsewhere = "k/data/rocblas/library"
    assert "put them beside the library" in rockpack("build", wheel_of(KERNELS, elsewhere), status=3).stderr
    told = {
        "k/__init__.py": b"import os\n"
        b"os.environ['ROCBLAS_TENSILE_LIBPATH'] = __path__[0] + '/data/rocblas/library'"
    }
    rockpack("build", wheel_of(KERNELS, elsewhere, **told), "--verify", "static")
    rockpack("build", wheel_of(without(f"{PART}.co"), elsewhere, **told), status=3)


def test_kernels_behind_a_link_count(rockpack, binaries, tmp_path):
    files = {f"share/kernels/{name}": data for name, data in KERNELS.items()}
    for path, data in (files | {"lib/librocblas.so.5": binaries["k/librocblas.so.5"]}).items():
        (tmp_path / "prefix" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "prefix" / path).write_bytes(data)
    (tmp_path / "prefix/lib/rocblas").mkdir()
    (tmp_path / "prefix/lib/rocblas/library").symlink_to("../../share/kernels")
    write_config(tmp_path, {"name": "k", "files": {"prefix/": "."}}, formats=["conda"], gpus=["gfx90a"])
    rockpack("build", "--verify", "static")
    assert only(tmp_path, "dist/conda/*/*.conda")


def test_a_waiver_accepts_a_library_that_is_never_called(rockpack, wheel_of, tmp_path):
    waiver = {"library": "librocblas.so*", "gpu": "*", "reason": "only its version is asked for"}
    write_config(tmp_path, {"wheel": wheel_of({})}, verify={"waive_coverage": [waiver]})
    rockpack("build", "--verify", "static")
    rockpack("build", "--verify", "static", "--gpu", "gfx90a")


def test_a_config_requires_data_of_its_own_library(rockpack, tmp_path):
    link = library(tmp_path / "lib", "libtables.so.1", "")
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", *link))
    rule = {"match": "libtables.so*", "rocm": False, "required_data": ["../share/tables.bin"]}
    config = write_config(tmp_path, {"wheel": wheel}, rules={"libraries": [rule]})
    assert "libtables.so.1 lacks its data, ../share/tables.bin" in rockpack("build", status=3).stderr
    (tmp_path / "share").mkdir()
    (tmp_path / "share/tables.bin").write_text("1")
    assert "share/tables.bin" in bundled(planned_paths(config))
