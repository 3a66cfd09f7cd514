"""A package is judged together with its requirements, and an absent one excuses only what it could supply."""

import pytest

from kit.clients import make_venv, pip_install
from kit.device_code import bundle, fat_library, kpack_library
from kit.programs import only
from kit.projects import write_config
from kit.verifying import verify
from kit.wheels import compile_library, compile_module, compile_program, library, write_wheel


@pytest.fixture
def empty(tmp_path):
    return make_venv(tmp_path / "empty")


def requiring(tmp_path, name, files, module=None):
    return write_wheel(tmp_path / "in", "pkg", module, files, metadata=f"Requires-Dist: {name}\n")


def not_passed(wheel, python, *words, status):
    report = verify(wheel, "--level", "static", *words, python=python, status=status)
    return {name: outcome for name, outcome in report.outcomes("static").items() if outcome != "passed"}


@pytest.mark.parametrize("is_installed", [True, False])
def test_a_requirement_does_not_excuse_a_module_with_no_device_code(rockpack, tmp_path, is_installed):
    numbers = write_wheel(tmp_path, "numbers", None, tag="py3-none-any")
    python = pip_install(tmp_path / "venv", numbers) if is_installed else make_venv(tmp_path / "venv")
    wheel = requiring(tmp_path, "numbers", {}, compile_module(tmp_path, "", "1"))
    said = rockpack("repair", wheel, "--gpu", "gfx90a", "--python", python, status=3).stderr
    assert "has no device code" in said and not list(tmp_path.glob("wheelhouse/*"))


def test_repair_writes_nothing_that_it_could_not_judge(rockpack, empty, tmp_path):
    wheel = write_wheel(tmp_path, "pkg", None, tag="py3-none-any", metadata="Requires-Dist: torch\n")
    said = rockpack("repair", wheel, "--gpu", "gfx90a", "--python", empty, status=4).stderr
    assert "it requires torch" in said and not list(tmp_path.glob("wheelhouse/*"))


@pytest.mark.parametrize(
    ("folder", "requirement", "outcome"),
    [
        ("pkg.libs/lib", "numpy", "failed"),
        ("pkg/lib", "numpy", "failed"),
        ("pkg/lib", "pkg-kernels", "not_run"),
        ("pkg.libs/lib", "pkg-device-gfx90a", "not_run"),
    ],
)
def test_only_a_related_project_could_bring_a_librarys_data(empty, tmp_path, folder, requirement, outcome):
    rocblas = library(tmp_path, "librocblas.so.4", "")[0].read_bytes()
    wheel = requiring(tmp_path, requirement, {f"{folder}/librocblas.so.4": rocblas})
    assert not_passed(wheel, empty, status=(3, 4)) == {"data": outcome}


@pytest.mark.parametrize(("rpath", "outcome"), [("$ORIGIN", "failed"), ("$ORIGIN/../other/lib", "not_run")])
def test_a_program_gets_a_requirements_library_only_by_its_rpath(empty, tmp_path, rpath, outcome):
    needed = library(tmp_path, "libf.so", "")[0]
    flags = ["-Wl,--no-as-needed", needed, f"-Wl,-rpath,{rpath}"]
    program = compile_program(tmp_path / "tool", "int main() {}", *flags).read_bytes()
    wheel = requiring(tmp_path, "other", {"pkg/tool": program})
    assert not_passed(wheel, empty, status=(3, 4)) == {"libraries": outcome}


@pytest.mark.parametrize(("name", "outcome"), [("libf.so", "not_run"), ("libf-0123abcd.so", "failed")])
def test_a_module_may_count_on_an_import_but_not_for_a_bundled_library(empty, tmp_path, name, outcome):
    module = compile_module(tmp_path, "", "1", "-Wl,--no-as-needed", library(tmp_path, name, "")[0])
    assert not_passed(requiring(tmp_path, "other", {}, module), empty, status=(3, 4)) == {
        "libraries": outcome
    }


def test_no_requirement_supplies_what_rocm_opens_beside_itself(empty, tmp_path):
    hip = library(tmp_path, "libamdhip64.so.6", "", "-Wl,--disable-new-dtags,-rpath,$ORIGIN")[0]
    wheel = requiring(tmp_path, "numpy", {"pkg/lib/libamdhip64.so.6": hip.read_bytes()})
    assert not_passed(wheel, empty, status=3) == {"opened by name": "failed"}


def test_a_library_whose_archives_are_all_missing_runs_on_no_gpu(empty, tmp_path):
    split = kpack_library(tmp_path / "libk.so", "../.kpack/k_@GFXARCH@.kpack").read_bytes()
    wheel = requiring(tmp_path, "numpy", {"pkg/lib/libk.so": split})
    assert not_passed(wheel, empty, status=3) == {"coverage": "failed"}


def test_libraries_for_different_gpus_are_fine_unless_they_are_loaded_together(rockpack, tmp_path):
    files = {
        f"pkg/lib{gpu}.so": fat_library(tmp_path / f"lib{gpu}.so", [bundle(gpu)]).read_bytes()
        for gpu in ["gfx90a", "gfx1030"]
    }
    rockpack("repair", write_wheel(tmp_path, "pkg", None, files))
    first = fat_library(tmp_path / "liba.so", [bundle("gfx90a")], "-Wl,-soname,liba.so")
    second = fat_library(tmp_path / "libb.so", [bundle("gfx1030")], "-Wl,--no-as-needed", first)
    files = {"pkg/liba.so": first.read_bytes(), "pkg/libb.so": second.read_bytes()}
    said = rockpack("repair", write_wheel(tmp_path, "pkg", None, files), status=3).stderr
    assert "no GPU can run all that is loaded with pkg/libb.so" in said


@pytest.mark.parametrize(
    ("ours", "theirs", "title"),
    [
        ("libamd_comgr.so.2", "libamd_comgr.so.3", "comgr"),
        ("librocrand.so.1", "librocrand.so.1", "librocrand.so"),
        ("librocfft.so.0", "librocfft-0123abcd.so.0", "librocfft.so"),
    ],
)
def test_a_second_copy_of_a_rocm_library_in_a_requirement_fails(rockpack, tmp_path, ours, theirs, title):
    other = write_wheel(
        tmp_path, "other", None, {f"other/{theirs}": library(tmp_path, theirs, "")[0].read_bytes()}
    )
    wheel = requiring(tmp_path, "other", {f"pkg/{ours}": library(tmp_path, ours, "")[0].read_bytes()})
    said = rockpack("build", wheel, "--python", pip_install(tmp_path / "venv", other), status=3).stderr
    assert f"there are 2 copies of {title}" in said and f"{theirs} of other" in said


@pytest.mark.parametrize("name", ["jit/__init__.py", "jit/libjit.so"])
def test_two_packages_of_a_build_cannot_put_different_files_at_one_path(rockpack, tmp_path, name):
    def content(number):
        source = f"int f() {{ return {number}; }}"
        return compile_library(tmp_path / "l.so", source).read_bytes() if ".so" in name else b"#" * number

    wheels = [
        write_wheel(tmp_path, "other", None, {name: content(1)}),
        requiring(tmp_path, "other", {name: content(2)}),
    ]
    said = rockpack("build", *wheels, "-o", "together", status=3).stderr
    assert f"pkg and other install different files as lib/python3.11/site-packages/{name}" in said

    # Built apart, they meet only when they are installed.
    rockpack("build", wheels[1])
    rockpack("build", wheels[0])
    assert name in verify(only(tmp_path, "dist/pkg-*"), status=3).check("file list")["summary"]

    write_config(
        tmp_path, verify={"waive_static": [{"check": "file list", "file": name, "reason": "unused"}]}
    )
    rockpack("build", *wheels, "-o", "waived")


@pytest.mark.parametrize(
    ("name", "flag", "warning"),
    [
        ("libamdhip64-0123abcd.so.6", "--disable-new-dtags", "it is a second runtime"),
        ("libamdhip64.so.6", "--enable-new-dtags", "finds its ROCm by RUNPATH"),
    ],
)
def test_verify_names_what_a_build_would_have_mended(tmp_path, name, flag, warning):
    hip = library(tmp_path, name, "")[0]
    module = compile_module(tmp_path, "", "1", "-Wl,--no-as-needed", hip, f"-Wl,{flag},-rpath,$ORIGIN")
    wheel = write_wheel(tmp_path, "pkg", module, {f"pkg/{name}": hip.read_bytes()})
    assert warning in verify(wheel, "--level", "static", "--exclude", "libamd_comgr*").stderr


def test_libraries_that_are_not_named_after_their_gpus_have_to_share_one(rockpack, tmp_path):
    files = {
        f"pkg/lib{name}.so": fat_library(tmp_path / f"lib{name}.so", [bundle(gpu)]).read_bytes()
        for name, gpu in [("a", "gfx90a"), ("b", "gfx1030")]
    }
    said = rockpack("repair", write_wheel(tmp_path, "pkg", None, files), status=3).stderr
    assert "no GPU can run all of its libraries" in said


@pytest.mark.parametrize(("name", "status"), [("libcore.so", 3), ("libcore-0123abcd.so", 0)])
def test_a_requirement_has_another_library_of_the_same_name(rockpack, tmp_path, name, status):
    theirs = library(tmp_path / "theirs", name, "int f() { return 1; }")[0]
    python = pip_install(
        tmp_path / "venv", write_wheel(tmp_path, "other", None, {f"other/{name}": theirs.read_bytes()})
    )
    ours = library(tmp_path / "ours", name, "int f() { return 2; }")[0]
    module = compile_module(tmp_path, "int f();", "f()", ours, "-Wl,-rpath,$ORIGIN")
    wheel = requiring(tmp_path, "other", {f"pkg/{name}": ours.read_bytes()}, module)
    said = rockpack("repair", wheel, "--python", python, status=status).stderr
    assert ("are different libraries named" in said) == bool(status)


def test_a_requirement_takes_a_command_or_hides_a_module(rockpack, tmp_path):
    command = b"[console_scripts]\ntool = %s:main\n"
    theirs = {"other-1.0.dist-info/entry_points.txt": command % b"other", "_core/__init__.py": b""}
    python = pip_install(tmp_path / "venv", write_wheel(tmp_path, "other", None, theirs))
    ours = {
        "pkg-1.0.dist-info/entry_points.txt": command % b"pkg",
        "_core.abi3.so": compile_module(tmp_path, "", "1"),
    }
    said = rockpack("repair", requiring(tmp_path, "other", ours), "--python", python, status=3).stderr
    assert "different files as bin/tool" in said and "hidden by the package _core of other" in said
