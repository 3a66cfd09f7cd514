"""A package that is built for a GPU has code for it, everywhere."""

import pytest

from kit.cases import case
from kit.clients import pip_install
from kit.device_code import bundle, code_object, embedded_payloads, fat_library, tensile_index
from kit.programs import only
from kit.projects import errors_in, record_of
from kit.sandbox import probe, without_rocm
from kit.wheels import names_in, unzip, write_wheel

STATIC = ("--verify", "static")


def wheel_with(folder, *bundles, name="libk.so"):
    library = fat_library(folder / name, bundles, f"-Wl,-soname,{name}")
    return write_wheel(folder / "in", "k", None, {f"k/{name}": library.read_bytes()})


def write_config(folder, wheel, more):
    (folder / "rockpack.yaml").write_text(f"schema: 1\npackages: [{{wheel: {wheel}}}]\n{more}\n")


def test_missing_target(rockpack, tmp_path):
    said = rockpack("build", case("missing_target"), "--gpu", "gfx90a", status=3).stderr
    assert "missing_target/_core.abi3.so has no device code for gfx90a" in said
    assert "it has gfx1030" in said
    assert not list(tmp_path.glob("dist/*.whl"))


def test_a_split_build_does_not_claim_to_list_all_the_code(rockpack):
    words = ["build", case("kernel_only"), "--runtime", "system", "--split-gpus", "--dry-run", "--gpu"]
    assert "of the GPUs that you named, it has gfx90a\n" in rockpack(*words, "gfx90a,gfx803", status=3).stderr
    assert "note: it has gfx1030, " in rockpack(*words, "gfx803", status=3).stderr


def test_cpu_only(rockpack, tmp_path):
    said = rockpack("build", case("cpu_only"), "--gpu", "gfx90a", status=3).stderr
    assert "cpu_only is built for gfx90a, but has no device code" in said
    rockpack("build", case("cpu_only"), "-o", "plain", *STATIC)
    assert only(tmp_path, "plain/*.whl")


def test_data_beside_library(rockpack, tmp_path):
    said = rockpack("build", case("data_beside_library"), "--gpu", "gfx942", status=3).stderr
    assert "rocblas/library/ has no files for gfx942" in said and "it has gfx1030, gfx90a" in said
    rockpack("build", case("data_beside_library"), "--gpu", "gfx90a", "-o", "good", *STATIC)
    python = pip_install(tmp_path / "venv", only(tmp_path, "good/*.whl"))
    assert probe(python, "data_beside_library", *without_rocm()) == 7


def test_a_family_needs_each_member(rockpack, tmp_path):
    wheel = wheel_with(tmp_path, bundle("gfx90a", "gfx1100", "gfx1101"))
    said = rockpack("build", wheel, "--gpu", "gfx110X-all,mi250", status=3).stderr
    assert errors_in(said) == [f"k: k/libk.so has no device code for {gpu}" for gpu in ("gfx1102", "gfx1103")]
    assert "gfx110X-all needs each of its members" in said
    assert "--gpu gfx1100,gfx1101,gfx90a," in said
    rockpack("build", wheel, "--gpu", "gfx110X-all,-gfx1102,-gfx1103", "--gpu", "Radeon RX 7900 XTX", *STATIC)


def test_a_gpu_is_one_error_with_advice_that_fits(rockpack, tmp_path):
    def refusal(*names):
        files = {f"k/{name}": fat_library(tmp_path / name, [bundle("gfx90a")]).read_bytes() for name in names}
        wheel = write_wheel(tmp_path / "in", "k", None, files)
        return rockpack("build", wheel, "--gpu", "gfx942", "--format", "wheel,conda", status=3).stderr

    said = refusal("librocrand.so.1", "librocsparse.so.1", "libz_own.so")
    assert errors_in(said) == ["k: k/libz_own.so has no device code for gfx942, and nor have 2 others"]
    assert "build your own code for gfx942 and take the libraries from a ROCm that has gfx942" in said
    assert "build your own" not in refusal("librocrand.so.1")
    assert "--rocm" not in refusal("libown.so")


def test_a_partial_waiver_does_not_hide_a_gpu_that_is_wholly_missing(rockpack, tmp_path):
    wheel = wheel_with(tmp_path, bundle("gfx90a", "gfx942"), bundle("gfx942"))
    assert "`partial: true`" in rockpack("build", wheel, "--gpu", "gfx90a", status=3).stderr
    waiver = "{library: libk.so, gpu: '*', partial: true, reason: CK}"
    write_config(tmp_path, wheel, f"verify: {{waive_coverage: [{waiver}]}}")
    rockpack("build", "--gpu", "gfx90a", *STATIC)
    assert "for gfx1100" in rockpack("build", "--gpu", "gfx90a,gfx1100", status=3).stderr


@pytest.mark.parametrize("name", ["libMIOpen.so.1", "libtorch_hip.so"])
def test_composable_kernel_may_leave_a_gpu_out_of_some_bundles(rockpack, tmp_path, name):
    wheel = wheel_with(tmp_path, bundle("gfx90a", "gfx942"), bundle("gfx942"), name=name)
    rockpack("build", wheel, "--gpu", "gfx90a", *STATIC)
    rockpack("build", wheel, "--gpu", "gfx1100", status=3)


def test_hipblaslts_own_bundle_shares_its_holes(rockpack, tmp_path):
    files = {
        "k/libhipblaslt.so.1": fat_library(tmp_path / "lt.so", [bundle("gfx942")]).read_bytes(),
        "k/libown.so": fat_library(tmp_path / "own.so", [bundle("gfx1030")]).read_bytes(),
        "k/hipblaslt/library/TensileLibrary_lazy_gfx942.dat": tensile_index(),
        "k/hipblaslt/library/hipblasltTransform.hsaco": bundle("gfx90a", "gfx942"),
    }
    rockpack("build", write_wheel(tmp_path, "k", None, files), "--gpu", "gfx1030", *STATIC)


def test_one_translation_unit_can_have_a_hole(rockpack, tmp_path):
    wheel = wheel_with(tmp_path, bundle("gfx90a", "gfx942"), bundle("gfx942"), bundle("gfx90a", "gfx942"))
    assert "for gfx90a in 1 of its 3 bundles" in rockpack("build", wheel, "--gpu", "gfx90a", status=3).stderr


def test_xnack_is_off_unless_it_is_asked_for(rockpack, tmp_path):
    wheel = wheel_with(tmp_path, bundle("gfx90a:xnack+"))
    assert "it has gfx90a:xnack+" in rockpack("build", wheel, "--gpu", "gfx90a", status=3).stderr
    rockpack("build", wheel, "--gpu", "gfx90a:xnack+", *STATIC)


def test_a_waiver_covers_one_library_and_one_gpu(rockpack, tmp_path):
    wheel = wheel_with(tmp_path, bundle("gfx90a", "gfx942"))
    write_config(
        tmp_path, wheel, "verify: {waive_coverage: [{library: libk.so, gpu: gfx1100, reason: unused}]}"
    )
    assert "for gfx1101" in rockpack("build", "--gpu", "gfx90a,gfx1101", status=3).stderr
    rockpack("build", "--gpu", "gfx90a,gfx1100", *STATIC)
    thin = unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out") / "k/libk.so"
    assert list(embedded_payloads(thin)) == [{"gfx90a": code_object("gfx90a")}]

    write_config(
        tmp_path, wheel, "verify: {waive_coverage: [{library: libj.so, gpu: gfx1100, reason: unused}]}"
    )
    rockpack("build", "--gpu", "gfx90a,gfx1100", status=3)


def test_a_waiver_counts_for_a_package_that_names_no_gpu(rockpack, tmp_path):
    files = {
        f"k/{name}": fat_library(tmp_path / name, [bundle(*gpus)]).read_bytes()
        for name, gpus in [("libboth.so", ["gfx90a", "gfx942"]), ("libone.so", ["gfx942"])]
    }
    wheel = write_wheel(tmp_path / "in", "k", None, files)
    write_config(tmp_path, wheel, "verify: {waive_coverage: [{library: libone.so, gpu: gfx90a, reason: x}]}")
    rockpack("build", *STATIC)
    assert record_of(tmp_path / "dist")["device_targets"] == ["gfx90a", "gfx942"]


@pytest.mark.parametrize(
    ("name", "gpu", "status"),
    [
        ("hipblaslt", "gfx1030", 0),
        ("hipblaslt", "gfx1100", 3),
        ("hipsparselt", "gfx1100", 0),
        ("hipsparselt", "gfx950", 3),
    ],
)
def test_the_rules_know_amds_own_holes(rockpack, tmp_path, name, gpu, status):
    library = fat_library(tmp_path / f"lib{name}.so.0", [bundle("gfx942")])
    files = {
        f"k/{library.name}": library.read_bytes(),
        f"k/{name}/library/TensileLibrary_lazy_gfx942.dat": tensile_index(),
    }
    rockpack(
        "build", write_wheel(tmp_path, "k", None, files), "--gpu", f"gfx942,{gpu}", *STATIC, status=status
    )


def test_a_library_for_each_gpu_covers_them_together(rockpack, tmp_path):
    files = {
        f"k/libconv_{gpu}.so": fat_library(tmp_path / "libconv.so", [bundle(gpu)]).read_bytes()
        for gpu in ("gfx90a", "gfx942")
    }
    wheel = write_wheel(tmp_path, "k", None, files)
    rockpack("build", wheel, "--gpu", "gfx90a,gfx942", *STATIC)
    assert "k/libconv_<gpu>.so has no" in rockpack("build", wheel, "--gpu", "gfx1030", status=3).stderr


def test_a_config_adds_a_gpu_and_a_family(rockpack, tmp_path):
    files = {
        f"k/rocblas/library/TensileLibrary_lazy_{gpu}.dat": b"" for gpu in ("gfx1300", "gfx1301", "gfx942")
    }
    wheel = write_wheel(tmp_path, "k", None, files)
    assert "unknown GPU 'next'" in rockpack("build", wheel, "--gpu", "next", status=2).stderr
    rules = "{gpus: [{name: gfx1300}, {name: gfx1301}], families: [{name: next, members: [gfx1300, mi300x]}]}"
    write_config(tmp_path, wheel, f"rules: {rules}")
    rockpack("build", "--gpu", "NEXT", *STATIC)
    assert set(files) - set(names_in(only(tmp_path, "dist/*.whl"))) == {
        "k/rocblas/library/TensileLibrary_lazy_gfx1301.dat"
    }
