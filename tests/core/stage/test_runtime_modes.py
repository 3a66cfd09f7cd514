"""--runtime depend and system, and libraries that other packages own."""

import json

import pytest

from kit.cases import case
from kit.clients import micromamba_install, uv_install
from kit.programs import only, run
from kit.projects import bundled, plans, record_of, write_config
from kit.sandbox import hiding, probe
from kit.wheels import compile_module, compile_program, library, names_in, write_wheel

ROCRAND = 'extern "C" int rocrand() { return 7; }'


def holding(work, name, version, *files):
    """A wheel that has these libraries in its lib/."""
    members = {f"{name}/lib/{file.name}": file.read_bytes() for file in files}
    return write_wheel(work / "index", name, None, members, version, tag="py3-none-linux_x86_64")


def extension(work, *flags):
    return write_wheel(work, "pkg", compile_module(work, 'extern "C" int rocrand();', "rocrand()", *flags))


def test_depend_links_to_the_sdk_wheel_in_the_python_environment(rockpack, tmp_path):
    work = tmp_path / "work"
    link = library(work / "rocm/lib", "librocrand.so.9", ROCRAND)
    python = uv_install(work / "venv", holding(work, "rocm_sdk_libraries", "9.0.1", link[0]))
    rockpack("build", extension(work, *link), "--runtime", "depend", "--python", python)

    assert bundled(names_in(only(tmp_path / "dist", "*.whl"))) == []
    assert record_of(tmp_path / "dist")["requirements"] == ["rocm-sdk-libraries==9.0.1"]
    installed = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "-f", work / "index", "pkg")
    assert probe(installed, "pkg", *hiding(work)) == 7


def test_torchs_libraries_are_never_bundled_nor_a_second_rocm_beside_them(rockpack, tmp_path):
    work = tmp_path / "work"
    c10 = library(work / "torch", "libc10.so", "")[0]
    torchs = library(work / "torch", "librocrand.so.9", ROCRAND)[0]
    systems = library(work / "rocm/lib", "librocrand.so.9", ROCRAND.replace("7", "1"))
    python = uv_install(work / "venv", holding(work, "torch", "2.9.0+rocm9", c10, torchs))
    rockpack("build", extension(work, *systems, "-Wl,--no-as-needed", c10), "--python", python)

    assert bundled(names_in(only(tmp_path / "dist", "*.whl"))) == []
    installed = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "-f", work / "index", "pkg")
    assert probe(installed, "pkg", *hiding(work)) == 7


def test_depend_pins_the_conda_package_that_owns_the_file_with_its_build(rockpack, tmp_path):
    work = tmp_path / "work"
    library(work / "install/lib", "librocrand.so.9", ROCRAND)
    write_config(work, {"name": "rocrand", "files": {"install/": "."}}, version="9.0.1", formats=["conda"])
    rockpack("build", "-o", tmp_path / "dist", cwd=work)
    environment = micromamba_install(work / "env", tmp_path / "dist/conda", "rocrand", conda_forge=False)
    build = json.loads(only(environment / "conda-meta", "rocrand-*.json").read_text())["build"]

    main = 'extern "C" int rocrand(); int main() { return rocrand(); }'
    compile_program(
        work / "tool/bin/tool", main, environment / "lib/librocrand.so.9", f"-Wl,-rpath,{environment}/lib"
    )
    write_config(tmp_path, {"name": "tool", "files": {"work/tool/": "."}, "runtime": "depend"})
    rockpack("build", "--format", "conda")
    (pin,) = [each for each in record_of(tmp_path / "dist", "*tool*")["requirements"] if "rocrand" in each]
    assert "9.0.1" in pin and pin.endswith(build)
    prefix = micromamba_install(tmp_path / "user", tmp_path / "dist/conda", "tool", conda_forge=False)
    run(*hiding(work), prefix / "bin/tool", status=7)
    assert "conda package rocrand" in rockpack("build", "--format", "wheel", status=1).stderr


def test_depend_with_nothing_to_depend_on_says_what_would_do(rockpack):
    errors = rockpack(
        "build", case("kernel_only"), "--runtime", "depend", "--python", "/usr/bin/python3", status=1
    ).stderr
    assert "needs libamdhip64.so.5, and no package that it could depend on holds that" in errors
    assert "--runtime bundle" in errors


def test_system_leaves_rocm_to_the_host_and_the_manifest_says_so(rockpack, tmp_path):
    rockpack("build", case("plain"), "--runtime", "system")
    record = record_of(tmp_path / "dist")
    assert record["runtime"] == "system"
    assert {each["name"]: each["reason"] for each in record["externals"]} == {
        "libamdhip64.so.5": "system runtime",
        "librocrand.so.1": "system runtime",
    }
    assert bundled(names_in(only(tmp_path / "dist", "*.whl"))) == []


@pytest.mark.parametrize("runtime", ["bundle", "depend"])
def test_a_sibling_supplies_its_libraries_unless_the_package_bundles(tmp_path, runtime):
    link = library(tmp_path / "install/lib", "libmine.so.1", ROCRAND)
    wheel = {"wheel": extension(tmp_path, *link), "runtime": runtime}
    by_name = {
        plan["name"]: plan
        for plan in plans(write_config(tmp_path, wheel, {"name": "mine", "files": {"install/": "."}}))
    }
    assert by_name["pkg"]["requirements"] == (["mine==1.0"] if runtime == "depend" else [])


def test_packages_that_need_each_other_are_refused(rockpack, tmp_path):
    first = library(tmp_path / "a/lib", "liba.so", "")[0]
    second = library(tmp_path / "b/lib", "libb.so", "", "-Wl,--no-as-needed", first)[0]
    library(tmp_path / "a/lib", "liba.so", "", "-Wl,--no-as-needed", second)
    write_config(tmp_path, *({"name": name, "files": {f"{name}/": "."}} for name in "ab"), runtime="depend")
    assert "need each other" in rockpack("build", status=2).stderr


@pytest.mark.parametrize(
    ("component", "status", "message"),
    [
        ("rocrnad-devel", 2, "did you mean rocrand-devel?"),
        ("miopen", 1, "the ROCm tree at /usr has no miopen"),
        ("rocrand-devel", 2, "the same component without -devel"),
    ],
)
def test_a_component_that_cannot_be_cut_is_explained(rockpack, tmp_path, component, status, message):
    write_config(tmp_path, {"name": "part", "components": [component]}, rocm="/usr")
    assert message in rockpack("build", status=status).stderr


def test_wheels_for_several_pythons_reach_one_prefix_package(rockpack, tmp_path):
    link = library(tmp_path / "install/lib", "libmine.so.1", ROCRAND)
    module = compile_module(tmp_path, 'extern "C" int rocrand();', "rocrand()", *link)
    for python in ["cp310", "cp312"]:
        write_wheel(tmp_path, "pkg", module, tag=f"{python}-{python}-linux_x86_64")
    write_config(tmp_path, {"wheel": "*.whl"}, {"name": "mine", "files": {"install/": "."}}, runtime="depend")
    assert "warning" not in rockpack("build", "--format", "wheel,conda", "--verify", "static").stderr


def test_a_wheel_for_any_python_supplies_a_wheel_for_one(rockpack, tmp_path):
    work = tmp_path / "work"
    link = library(work / "lib", "libmine.so.1", ROCRAND)
    other = write_wheel(work, "core", None, version="1.0", tag="py3-none-linux_aarch64")
    wheels = [other, extension(work, *link), holding(work, "core", "2.0", link[0])]
    rockpack("build", *wheels, "--runtime", "depend", "--verify", "static")
    assert bundled(names_in(only(tmp_path / "dist", "pkg*.whl"))) == []
    assert record_of(tmp_path / "dist", "pkg*")["requirements"] == ["core==2.0"]
    assert probe(uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "pkg"), "pkg", *hiding(work)) == 7


@pytest.mark.parametrize(("python", "requirements"), [("cp312", ["core==1.0"]), ("cp39", [])])
def test_an_abi3_wheel_supplies_the_wheels_of_later_pythons(tmp_path, python, requirements):
    link = library(tmp_path / "lib", "libmine.so.1", ROCRAND)
    core = write_wheel(tmp_path, "core", None, {"core/libmine.so.1": link[0].read_bytes()})
    module = compile_module(tmp_path, 'extern "C" int rocrand();', "rocrand()", *link)
    user = write_wheel(tmp_path, "pkg", module, tag=f"{python}-{python}-linux_x86_64")
    assert plans(core, user, "--runtime", "depend")[-1]["requirements"] == requirements
