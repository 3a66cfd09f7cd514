"""Each static check fails on its fault, and passes the sound package that is most like it."""

import json
import zipfile
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import client, environment, pip_install
from kit.device_code import bundle, compressed, fat_library
from kit.programs import dynamic_entries, only, run
from kit.wheels import compile_library, compile_program, names_in, unzip, write_wheel

BESIDE = "-Wl,-rpath,$ORIGIN,--disable-new-dtags,--no-as-needed"
CALLS_F = 'extern "C" int f(); int g() { return f(); }'
DEFINES_F = 'extern "C" int f() { return 7; }'
NEEDS_GLIBC_2_34 = '#include <dlfcn.h>\nvoid* g() { return dlopen("", 0); }'


class Report:
    def __init__(self, result):
        self.status = result.returncode
        self.checks = {check["name"]: check for check in json.loads(result.stdout)["evidence"][0]["checks"]}

    def said(self, name):
        return "\n".join(
            "\n".join([f"{f['severity']}: {f['message']}", *f["notes"], f["help"]])
            for f in self.checks[name]["findings"]
        )

    def failure(self, name):
        """What the check says, which must be the only one that failed."""
        assert [name for name, check in self.checks.items() if check["outcome"] == "failed"] == [name]
        assert self.status == 3
        return self.said(name)

    def assert_passed(self):
        assert {
            name: self.said(name) for name, check in self.checks.items() if check["outcome"] != "passed"
        } == {}
        assert self.status == 0


@pytest.fixture
def verify_file(rockpack):
    return lambda *words: Report(rockpack("verify", *words, "--level", "static", "--json", status=(0, 3, 4)))


@pytest.fixture
def verify(verify_file, tmp_path):
    """Verifies a wheel of these files under k/, as another tool might have made it."""

    def run_verify(files, *flags, **wheel_options):
        contents = {
            f"k/{name}": data.read_bytes() if isinstance(data, Path) else data for name, data in files.items()
        }
        return verify_file(write_wheel(tmp_path / "in", "k", None, contents, **wheel_options), *flags)

    return run_verify


@pytest.fixture
def lib(tmp_path):
    def make(name, source="", *flags):
        return compile_library(tmp_path / "built" / name, source, f"-Wl,-soname,{name}", BESIDE, *flags)

    return make


def hip(lib, tmp_path, release):
    """Only the names and the symbol version of a HIP runtime, and of its comgr."""
    (tmp_path / "versions").write_text(f"hip_{release} {{ global: *; }};")
    name = f"libamdhip64.so.{release[0]}"
    source = DEFINES_F + 'const char* opened = "libamd_comgr.so.2";'
    runtime = lib(name, source, f"-Wl,--version-script={tmp_path}/versions")
    return {name: runtime, "libamd_comgr.so.2": lib("libamd_comgr.so.2")}


def test_newer_headers(rockpack, tmp_path):
    said = rockpack("build", case("newer_headers"), status=3).stderr
    assert "newer_headers/_core.abi3.so needs hipGetDevicePropertiesR0600, which nothing" in said
    assert "the bundled libamdhip64.so.5 is HIP 5.2; this symbol came with HIP 6.0" in said
    assert not list(tmp_path.glob("dist/*.whl"))


def test_wrong_variant(rockpack):
    said = rockpack("build", case("wrong_variant"), status=3).stderr
    assert "needs queue_from_hip" in said and "libsolver" in said


def test_hidden_template(rockpack):
    said = rockpack("build", case("hidden_template"), status=3).stderr
    assert "at::Tensor::size<unsigned char>" in said and "at::version" not in said


def test_sibling_wheel(rockpack, tmp_path):
    rockpack("build", case("sibling_wheel"), "--verify", "static")
    module = unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out") / "sibling_wheel/_core.abi3.so"
    assert "$ORIGIN/../torch/lib" in dynamic_entries(module, "RPATH")[0].split(":")


def test_a_config_allows_a_symbol(rockpack, tmp_path):
    allowed = "[{symbol: '*Tensor::size<*', reason: the host program has it}]"
    (tmp_path / "rockpack.yaml").write_text(
        f"schema: 1\npackages: [{{wheel: {case('hidden_template')}}}]\nverify: {{allow_symbols: {allowed}}}\n"
    )
    rockpack("build", "--verify", "static")


def test_an_excluded_library_is_judged_by_the_copy_that_the_build_saw(rockpack):
    rockpack("build", case("helper"), "--exclude", "libhelper*", "--verify", "static")
    said = rockpack("build", case("wrong_variant"), "--exclude", "libsolver*", status=3).stderr
    assert "needs queue_from_hip" in said


def test_a_library_on_this_machine_is_no_part_of_the_package(verify, lib):
    report = verify({"_m.so": lib("_m.so", "", "-l:libnuma.so.1")})
    assert "k/_m.so needs libnuma.so.1, which is not in the package" in report.failure("libraries")


def test_a_library_needs_an_rpath_that_leads_to_it(verify, lib):
    module = lib("_m.so", CALLS_F, needed := lib("libf.so.1", DEFINES_F))
    verify({"_m.so": module, "libf.so.1": needed}).assert_passed()
    assert "add $ORIGIN/lib to its RPATH" in verify({"_m.so": module, "lib/libf.so.1": needed}).failure(
        "libraries"
    )


def test_a_parent_may_supply_a_symbol(verify, lib):
    child = lib("libchild.so", CALLS_F)
    verify({"libchild.so": child, "_m.so": lib("_m.so", DEFINES_F, child)}).assert_passed()
    assert "k/libchild.so needs f," in verify(
        {"libchild.so": child, "_m.so": lib("_m.so", "", child)}
    ).failure("symbols")


def test_a_library_that_is_not_loaded_supplies_nothing(verify, lib):
    said = verify({"_m.so": lib("_m.so", CALLS_F), "libf.so": lib("libf.so", DEFINES_F)}).failure("symbols")
    assert "k/libf.so defines it, but k/_m.so does not load that" in said


def test_a_plugin_may_use_its_programs_symbols(verify, lib, tmp_path):
    program = compile_program(tmp_path / "host", DEFINES_F + "int main() {}", "-rdynamic")
    verify({"host": program, "libplugin.so": lib("libplugin.so", CALLS_F)}).assert_passed()


def test_weak_symbols_and_the_python_api_may_stay_undefined(verify, lib):
    source = """
        extern "C" { [[gnu::weak]] int f(); int Py_IsInitialized(); }
        int g() { return f() + Py_IsInitialized(); }"""
    verify({"_m.so": lib("_m.so", source)}).assert_passed()


def test_a_symbol_needs_its_version(verify, lib, tmp_path):
    module = lib("_m.so", CALLS_F, hip(lib, tmp_path, "6.2")["libamdhip64.so.6"])
    said = verify({"_m.so": module, **hip(lib, tmp_path, "6.0")}).failure("symbols")
    assert "needs f@hip_6.2" in said and "is HIP 6.0; this symbol came with HIP 6.2" in said


def test_a_dependency_counts_if_it_is_required_and_cannot_be_judged_if_it_is_absent(verify, lib, tmp_path):
    provided = lib("libf.so", DEFINES_F)
    files = {"_m.so": lib("_m.so", CALLS_F, provided, "-Wl,-rpath,$ORIGIN/../base")}
    base = write_wheel(tmp_path / "base", "base", None, {"base/libf.so": provided.read_bytes()})
    python = pip_install(tmp_path / "venv", base)
    required = "Requires-Dist: base\n"
    verify(files, "--python", python, metadata=required).assert_passed()
    assert "needs libf.so" in verify(files, "--python", python).failure("libraries")

    absent = verify(files, metadata=required)
    assert absent.checks["libraries"]["outcome"] == "not_run" and absent.status == 4
    assert "it requires base, which this machine does not have" in absent.said("libraries")

    only(tmp_path, "venv/**/libf.so").write_bytes(lib("libf.so").read_bytes())
    assert "needs f," in verify(files, "--python", python, metadata=required).failure("symbols")


def test_device_code_may_lie_in_a_dependency(verify, lib, tmp_path):
    kernels = fat_library(tmp_path / "libkernels.so", [bundle("gfx942")], "-Wl,-soname,libkernels.so")
    base = write_wheel(tmp_path / "base", "base", None, {"base/libkernels.so": kernels.read_bytes()})
    flags = ["--python", pip_install(tmp_path / "venv", base), "--gpu", "gfx942,gfx90a"]
    module = lib("_m.so", "", kernels, "-Wl,-rpath,$ORIGIN/../base")
    report = verify({"_m.so": module}, *flags, metadata="Requires-Dist: base\n")
    report.assert_passed()
    assert "warning: libkernels.so of base, which k needs, lacks device code for gfx90a" in report.said(
        "coverage"
    )
    assert "has no device code" in verify({}, *flags).failure("coverage")


def test_rocm_has_to_find_what_it_opens_by_name(verify, lib, tmp_path):
    files = hip(lib, tmp_path, "5.2")
    verify(files).assert_passed()
    comgr = files.pop("libamd_comgr.so.2")
    assert "opens libamd_comgr.so.2 by name" in verify(files).failure("opened by name")
    newer = {"libamd_comgr.so.3": lib("libamd_comgr.so.3")}
    assert "opens libamd_comgr.so.2 by name" in verify(files | newer).failure("opened by name")
    assert "under another name" in verify({**files, "libamd_comgr-0123abcd.so.2": comgr}).failure(
        "opened by name"
    )
    assert "no RPATH leads there" in verify({**files, "far/libamd_comgr.so.2": comgr}).failure(
        "opened by name"
    )


@pytest.mark.parametrize(
    ("code", "what", "enough"),
    [
        (bundle("gfx90a", version=6), "code object version 6", "6.4"),
        (compressed(bundle("gfx90a"), 2, "zlib"), "compressed device code", "6.2"),
        (bundle("gfx11-generic"), "generic code", "6.4"),
    ],
    ids=["version", "compressed", "generic"],
)
def test_device_code_may_be_too_new_for_the_runtime(verify, lib, tmp_path, code, what, enough):
    said = verify({"a.co": code, **hip(lib, tmp_path, "6.1")}).failure("code objects")
    assert f"k/a.co has {what}" in said and "libamdhip64.so.6 is HIP 6.1" in said
    verify({"a.co": code, **hip(lib, tmp_path, enough)}).assert_passed()


def test_headers_may_not_be_newer_than_the_runtime(verify, lib, tmp_path):
    def with_headers(major, minor):
        header = f"#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR {minor}\n"
        return verify({"include/hip/hip_version.h": header.encode(), **runtime})

    runtime = hip(lib, tmp_path, "5.2")
    with_headers(5, 2).assert_passed()
    assert "is from HIP 5.7" in with_headers(5, 7).failure("hip headers")
    assert "is from HIP 6.0" in with_headers(6, 0).failure("hip headers")


def test_a_second_copy_is_a_second_runtime(verify, lib, tmp_path):
    files = hip(lib, tmp_path, "6.2")
    said = verify({**files, "libamdhip64.so": files["libamdhip64.so.6"]}).failure("one runtime")
    assert "2 copies of the HIP runtime: " in said


@pytest.mark.parametrize("folder", ["/home/builder/lib", "lib"])
def test_rpaths_are_relative_to_the_file(verify, lib, folder):
    assert f"RPATH {folder}" in verify({"_m.so": lib("_m.so", "", f"-Wl,-rpath,{folder}")}).failure("rpaths")


def test_a_library_may_not_ask_for_an_executable_stack(verify, lib):
    assert "k/_m.so asks for" in verify({"_m.so": lib("_m.so", "", "-Wl,-z,execstack")}).failure("stacks")


@pytest.mark.parametrize(
    ("name", "sound", "faulty", "named"),
    [
        (
            "k.pc",
            "prefix=${pcfiledir}/..\nURL: https://example.org/k",
            "prefix=/home/builder/out",
            "/home/builder/out",
        ),
        ("k.pc", "Libs: -L${libdir} -L/usr/lib", "Libs: -L/build/lib -lk", "/build/lib"),
        (
            "k-config.cmake",
            "find_path(CUDA cuda.h PATHS /opt/cuda)",
            '  INTERFACE_INCLUDE_DIRECTORIES "${_IMPORT_PREFIX}/include;/src/k/include"',
            "/src/k/include",
        ),
        (
            "cmake/kConfig.cmake",
            '  IMPORTED_LOCATION_RELEASE "${_IMPORT_PREFIX}/__init__.py"',
            '  IMPORTED_LOCATION_RELEASE "${_IMPORT_PREFIX}/libk.so.1.2"',
            "libk.so.1.2, which is not installed",
        ),
    ],
)
def test_cmake_and_pkg_config_files_describe_the_installed_package(verify, name, sound, faulty, named):
    verify({name: sound.encode()}).assert_passed()
    assert named in verify({name: faulty.encode()}).failure("build paths")


def test_the_platform_tag_has_to_be_true(verify, lib):
    files = {"_m.so": lib("_m.so", NEEDS_GLIBC_2_34)}
    verify(files, tag="py3-none-manylinux_2_34_x86_64").assert_passed()
    assert "dlopen@GLIBC_2.34" in verify(files, tag="py3-none-manylinux_2_28_x86_64").failure("platform")
    assert "is for x86_64" in verify(files, tag="py3-none-manylinux_2_34_aarch64").failure("platform")
    assert "is native code" in verify(files, tag="py3-none-any").failure("platform")


def test_record_has_to_list_each_file(verify_file, tmp_path):
    wheel = write_wheel(tmp_path, "k", None)
    with zipfile.ZipFile(wheel, "a") as archive:
        archive.writestr("k/added_later.py", "")
    assert "k/added_later.py" in verify_file(wheel).failure("file list")


def test_a_conda_package_has_to_describe_its_files_and_its_glibc(rockpack, verify_file, lib, tmp_path):
    wheel = write_wheel(tmp_path, "k", None, {"k/_m.so": lib("_m.so", NEEDS_GLIBC_2_34).read_bytes()})
    rockpack("build", wheel, "--format", "conda", "--verify", "static")
    archive = only(tmp_path, "dist/conda/*/*.conda")
    run(client("cph"), "extract", archive, "--dest", tmp_path / "open")
    only(tmp_path, "open/**/__init__.py").write_text("changed")
    index = tmp_path / "open/info/index.json"
    index.write_text(index.read_text().replace("__glibc >=2.34", "__glibc >=2.17"))
    run(client("cph"), "create", tmp_path / "open", archive.name, "--out-folder", tmp_path)
    report = verify_file(tmp_path / archive.name)
    assert report.status == 3 and "__init__.py" in report.said("file list")
    assert "claims to run on glibc 2.17, but its files need 2.34" in report.said("platform")


def test_two_packages_of_one_set_may_not_each_bring_hip(rockpack, lib, tmp_path):
    runtime = hip(lib, tmp_path, "6.2")

    def wheel(name, library):
        files = {f"{name}/{path.name}": path.read_bytes() for path in [library, *runtime.values()]}
        return write_wheel(tmp_path, name, None, files)

    needed = lib("librocrand.so.1")
    wheels = [wheel("base", needed), wheel("top", lib("_m.so", "", needed))]
    result = rockpack("build", *wheels, "--runtime", "depend", "--verify", "static", status=3)
    assert "2 copies of the HIP runtime: top/libamdhip64.so.6, base/libamdhip64.so.6 of base" in result.stderr


@pytest.mark.full
def test_auditwheels_plain_wheel_lacks_comgr(verify_file, tmp_path):
    assert list(Path("/usr/lib/x86_64-linux-gnu").glob("libamd_comgr.so*"))
    auditwheel = client("auditwheel")
    run(auditwheel, "repair", case("plain"), "-w", tmp_path, env={"PATH": f"{auditwheel.parent}:/usr/bin"})
    wheel = only(tmp_path, "*.whl")
    assert not any("comgr" in name for name in names_in(wheel))
    report = verify_file(wheel)
    assert report.status == 3 and "opens libamd_comgr.so.2 by name" in report.said("opened by name")


@pytest.mark.full
@pytest.mark.parametrize("name", ["numpy", "pytorch", "libtorch"])
def test_real_packages_raise_no_false_alarm(verify_file, name):
    prefix = environment("pytorch")
    record = json.loads(only(prefix, f"conda-meta/{name}-[0-9]*.json").read_text())
    report = verify_file(record["extracted_package_dir"] + ".conda", "--python", prefix / "bin/python")
    report.assert_passed()
    assert [check for check in report.checks if report.said(check)] == []
    assert int(report.checks["symbols"]["summary"].split()[0]) > 1000
    assert "not judged" not in report.checks["symbols"]["summary"]
