"""Which libraries a package gets, and from where."""

import json
import shutil

import pytest

from kit.cases import case
from kit.clients import pip_install, uv_install
from kit.programs import dynamic_entries, only, run
from kit.projects import bundled, planned_paths, plans, record_of, write_config
from kit.sandbox import hiding, probe, without_rocm
from kit.wheels import compile_library, compile_module, compile_program, library, names_in, unzip, write_wheel

OLD_RPATH = "-Wl,--disable-new-dtags"
RUNPATH = "-Wl,--enable-new-dtags"


def returning(folder, name, value, *flags):
    """lib<name>.so.1, whose function <name>() returns a C++ expression that may call inner()."""
    source = f'extern "C" int inner(); extern "C" int {name}() {{ return {value}; }}'
    return library(folder, f"lib{name}.so.1", source, *flags)[0]


def calling(work, name, *flags, extra=None):
    return write_wheel(
        work, "pkg", compile_module(work, f'extern "C" int {name}();', f"{name}()", *flags), extra
    )


def result_of(rockpack, tmp_path, wheel, *flags, **options):
    """What the module returns once it is packaged and installed, with the build's folders hidden."""
    rockpack("build", wheel, "--verify", "static", *flags, **options)
    python = uv_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl"))
    return probe(python, "pkg", *hiding(tmp_path / "work"))


@pytest.fixture
def work(tmp_path):
    return tmp_path / "work"


def test_a_library_inherits_the_rpath_of_what_loads_it(rockpack, tmp_path, work):
    outer = returning(work / "a", "outer", "inner()", returning(work / "b", "inner", 7))
    wheel = calling(work, "outer", outer, OLD_RPATH, f"-Wl,-rpath,{work}/a:{work}/b")
    assert result_of(rockpack, tmp_path, wheel) == 7


def test_a_runpath_is_not_inherited_and_the_error_says_who_where_and_how(rockpack, tmp_path, work):
    outer = returning(work / "a", "outer", "inner()", returning(work / "b", "inner", 7))
    wheel = calling(work, "outer", outer, RUNPATH, f"-Wl,-rpath,{work}/a:{work}/b")
    errors = rockpack("build", wheel, status=1).stderr
    assert "libouter.so.1 needs libinner.so.1, which was not found" in errors
    assert "lib/libouter.so.1 is there for pkg/_core.abi3.so" in errors
    assert "ld.so.cache" in errors and "/usr/lib" in errors
    assert "--exclude 'libinner.so.1'" in errors and "LD_LIBRARY_PATH" in errors
    assert not (tmp_path / "dist").exists()


@pytest.mark.parametrize("origin", ["$ORIGIN", "${ORIGIN}"])
def test_origin_is_filled_in(rockpack, tmp_path, work, origin):
    outer = returning(
        work / "a", "outer", "inner()", returning(work / "b", "inner", 7), f"-Wl,-rpath,{origin}/../b"
    )
    assert result_of(rockpack, tmp_path, calling(work, "outer", outer, f"-Wl,-rpath,{work}/a")) == 7


@pytest.mark.parametrize(("kind", "winner"), [(OLD_RPATH, 1), (RUNPATH, 2)])
def test_ld_library_path_comes_after_rpath_and_before_runpath(rockpack, tmp_path, work, kind, winner):
    first = returning(work / "a", "inner", 1)
    returning(work / "b", "inner", 2)
    wheel = calling(work, "inner", first, kind, f"-Wl,-rpath,{work}/a")
    assert result_of(rockpack, tmp_path, wheel, env={"LD_LIBRARY_PATH": work / "b"}) == winner


def test_a_library_of_another_architecture_is_passed_over(rockpack, tmp_path, work):
    right = returning(work / "b", "inner", 7)
    (work / "a").mkdir()
    run("aarch64-linux-gnu-gcc", "-shared", "-xc", "-", "-o", work / "a/libinner.so.1", stdin="int x;")
    assert result_of(rockpack, tmp_path, calling(work, "inner", right, f"-Wl,-rpath,{work}/a:{work}/b")) == 7


def test_a_library_that_is_needed_by_its_path_is_needed_by_name_afterwards(rockpack, tmp_path, work):
    nameless = compile_library(work / "libinner.so", 'extern "C" int inner() { return 7; }')
    assert result_of(rockpack, tmp_path, calling(work, "inner", nameless)) == 7


def test_the_wheels_own_copy_wins_over_the_build_trees(rockpack, tmp_path, work):
    own = returning(work / "own", "inner", 7).read_bytes()
    stale = returning(work / "tree", "inner", 1)
    wheel = calling(work, "inner", stale, f"-Wl,-rpath,{work}/tree", extra={"pkg/lib/libinner.so.1": own})
    assert "which is another library" in rockpack("build", wheel, status=3).stderr
    waiver = {"check": "libraries", "file": "libinner.so.1", "reason": "the build tree is stale"}
    write_config(tmp_path, verify={"waive_static": [waiver]})
    assert result_of(rockpack, tmp_path, wheel) == 7
    assert bundled(names_in(only(tmp_path / "dist", "*.whl"))) == []


def test_an_exclude_takes_along_what_only_it_needs(rockpack, tmp_path, work):
    outer = returning(work, "outer", "inner()", returning(work, "inner", 7), f"-Wl,-rpath,{work}")
    wheel = calling(work, "outer", outer, f"-Wl,-rpath,{work}")
    assert bundled(planned_paths(wheel)) == ["lib/libinner.so.1", "lib/libouter.so.1"]
    result = rockpack("build", wheel, "--exclude", "libouter*", "--exclude", "libtypo*", "--verify", "static")
    assert bundled(names_in(only(tmp_path / "dist", "*.whl"))) == []
    assert {"name": "libouter.so.1", "reason": "excluded"} in record_of(tmp_path / "dist")["externals"]
    assert "the exclude libtypo* matches no library" in result.stderr
    assert "libouter* matches no" not in result.stderr


def test_build_machine_rpaths_go_and_the_authors_origin_ones_stay(rockpack, tmp_path):
    rockpack("build", case("sibling_wheel"), "--verify", "static")
    module = unzip(only(tmp_path / "dist", "*.whl"), tmp_path / "out") / "sibling_wheel/_core.abi3.so"
    assert dynamic_entries(module, "RPATH") == ["$ORIGIN/../sibling_wheel.libs/lib:$ORIGIN/../torch/lib"]
    assert dynamic_entries(module, "RUNPATH") == []


def test_what_hip_opens_by_name_comes_along_and_why_says_so(rockpack):
    paths = bundled(planned_paths(case("plain")))
    for name in ["libamdhip64.so.5", "libamd_comgr.so.2", "libhiprtc-builtins.so.5", "libLLVM-15.so.1"]:
        assert f"lib/{name}" in paths
    assert "lib/libstdc++.so.6" not in paths

    chain = [line.split(" (")[0] for line in rockpack("why", "libz3", case("plain")).stdout.splitlines()]
    assert chain == [
        "plain has plain/_core.abi3.so",
        "  needs lib/libamdhip64.so.5",
        "    opens by name lib/libamd_comgr.so.2",
        "      needs lib/libLLVM-15.so.1",
        "        needs lib/libz3.so.4",
    ]
    (chain,) = json.loads(rockpack("why", "libc.so.6", case("plain"), "--json").stdout)["chains"]
    assert chain["supplier"] == "every system has it"
    assert "no package has or needs libnone" in rockpack("why", "libnone", case("plain"), status=1).stderr


def test_an_included_library_is_found_under_its_own_name(rockpack, tmp_path):
    rockpack("build", case("opens_host_library"), "--include", "libnuma.so.1")
    python = pip_install(tmp_path / "venv", only(tmp_path / "dist", "*.whl"))
    assert probe(python, "opens_host_library", *without_rocm()) == 7


def test_an_include_can_be_a_path_or_a_pattern_and_must_match(rockpack, work):
    for name in ["codec_a", "codec_b", "other"]:
        returning(work, name, 1)
    paths = bundled(planned_paths(case("cpu_only"), "--include", work / "libcodec_*.so.1"))
    assert set(paths) == {"lib/libcodec_a.so.1", "lib/libcodec_b.so.1"}
    errors = rockpack("build", case("cpu_only"), "--include", "libnone.so", status=1).stderr
    assert "--include libnone.so names no library" in errors


def test_a_config_can_say_what_a_library_opens(rockpack, tmp_path, work):
    returning(work, "backend_x", 7)
    source = """
        #include <dlfcn.h>
        extern "C" int host() {
          void* backend = dlopen("libbackend_x.so.1", RTLD_NOW);
          return backend ? reinterpret_cast<int (*)()>(dlsym(backend, "backend_x"))() : -1;
        }"""
    wheel = calling(work, "host", *library(work, "libhost.so.1", source))
    rule = {"match": "libhost.so*", "rocm": False, "opens": ["libbackend_*.so.*"]}
    write_config(tmp_path, rules={"libraries": [rule]})
    assert result_of(rockpack, tmp_path, wheel) == 7


def test_rocm_comes_from_the_named_tree_even_through_a_link(rockpack, tmp_path, work):
    source = 'extern "C" int rocrand() {{ return {}; }}'
    wheel = calling(work, "rocrand", *library(work / "old/lib", "librocrand.so.9", source.format(1)))
    library(work / "rocm-9.0/lib", "librocrand.so.9", source.format(7))
    (work / "rocm").symlink_to("rocm-9.0")
    (work / "rocm-9.0/share/doc/rocrand").mkdir(parents=True)
    (work / "rocm-9.0/share/doc/rocrand/LICENSE.md").write_text("the licence")
    assert result_of(rockpack, tmp_path, wheel, "--rocm", f"{work}/rocm/") == 7
    assert only(tmp_path / "venv", "**/licenses/**/LICENSE.md").read_text() == "the licence"
    shutil.rmtree(tmp_path / "venv")
    assert result_of(rockpack, tmp_path, wheel, env={"ROCM_PATH": work / "rocm"}) == 7
    assert "is not a folder" in rockpack("build", wheel, "--rocm", work / "none", status=2).stderr


def test_a_linker_script_in_a_librarys_place_is_named(rockpack, work):
    inner = returning(work, "inner", 7)
    wheel = calling(work, "inner", inner, f"-Wl,-rpath,{work}")
    inner.write_text("INPUT(libinner.so.1.0 -lm)\n" * 4)
    assert "linker script" in rockpack("build", wheel, status=1).stderr


def test_an_aarch64_package_is_staged_and_tagged_on_any_machine(tmp_path, work):
    work.mkdir()
    compile = ["aarch64-linux-gnu-gcc", "-shared", "-fPIC", "-xc", "-"]
    run(
        *compile, "-Wl,-soname,libinner.so.1", "-o", work / "libinner.so.1", stdin="int inner() { return 7; }"
    )
    link = ["-xnone", work / "libinner.so.1", f"-Wl,-rpath,{work}"]
    run(*compile, *link, "-o", work / "core.so", stdin="int inner(); int outer() { return inner(); }")
    wheel = write_wheel(work, "pkg", (work / "core.so").read_bytes(), tag="cp311-abi3-linux_aarch64")
    (plan,) = plans(wheel)
    assert plan["file"].endswith("manylinux_2_17_aarch64.whl")
    assert bundled([file["path"] for file in plan["files"]]) == ["lib/libinner.so.1"]


def test_a_rocm_library_from_outside_the_named_tree_fails(rockpack, tmp_path, work):
    link = library(work / "old/lib", "librocrand.so.8", 'extern "C" int rocrand() { return 7; }')
    library(work / "new/lib", "librocrand.so.9", "")
    words = ["build", calling(work, "rocrand", *link), "--dry-run", "--rocm"]
    assert "new has no librocrand.so.8" in rockpack(*words, work / "new", status=3).stderr
    assert "warning" not in rockpack(*words, work / "old").stderr
    waiver = {"check": "libraries", "file": "librocrand.so*", "reason": "it is built apart"}
    write_config(tmp_path, verify={"waive_static": [waiver]})
    assert "warning" not in rockpack(*words, work / "new").stderr


def test_an_exclude_holds_for_every_wheel_of_a_build(rockpack, work):
    linked = calling(work, "numa_available", "-l:libnuma.so.1")
    rockpack("build", linked, case("opens_host_library"), "--exclude", "libnuma.so.1")


@pytest.mark.parametrize("pattern", ["toolkit*", "toolkit/lib/*", "toolkit-12/lib/libouter.so.1"])
def test_an_exclude_with_a_slash_is_for_where_a_library_lies(rockpack, tmp_path, pattern):
    inner = returning(tmp_path / "other", "inner", 7)
    returning(tmp_path / "toolkit-12/lib", "outer", "inner()", inner, f"-Wl,-rpath,{inner.parent}")
    (tmp_path / "toolkit").symlink_to("toolkit-12")
    kept = returning(tmp_path / "other", "kept", 1)
    folders = f"-Wl,-rpath,{tmp_path}/toolkit/lib:{kept.parent}"
    wheel = calling(
        tmp_path, "outer", "-Wl,--no-as-needed", tmp_path / "toolkit/lib/libouter.so.1", kept, folders
    )
    result = rockpack("repair", "--exclude", tmp_path / pattern, wheel)
    assert "matches no library" not in result.stderr
    (name,) = [name for name in names_in(only(tmp_path, "wheelhouse/*")) if name.startswith("pkg.libs/")]
    assert "libkept" in name


def test_only_an_extension_module_loses_its_link_to_libpython(rockpack, tmp_path):
    libpython = ["-Wl,--no-as-needed", *library(tmp_path / "build", "libpython3.99.so.1.0", "int unused;")]
    embedder = compile_program(tmp_path / "embedder", "int main() {}", *libpython).read_bytes()
    wheel = write_wheel(
        tmp_path, "pkg", compile_module(tmp_path, "", "7", *libpython), {"pkg/embedder": embedder}
    )
    rockpack("repair", wheel)
    shutil.rmtree(tmp_path / "build")
    repaired = only(tmp_path, "wheelhouse/*")
    assert probe(uv_install(tmp_path / "venv", repaired), "pkg") == 7
    assert "libpython3.99.so.1.0" in dynamic_entries(
        unzip(repaired, tmp_path / "out") / "pkg/embedder", "NEEDED"
    )


@pytest.mark.parametrize("has_embedder", [False, True])
def test_and_a_library_that_only_modules_load(rockpack, tmp_path, has_embedder):
    libpython = ["-Wl,--no-as-needed", *library(tmp_path / "python", "libpython3.99.so.1.0", "int unused;")]
    helper = library(
        tmp_path / "build", "libhelper.so.1", 'extern "C" int helper() { return 7; }', *libpython
    )
    program = compile_program(
        tmp_path / "embedder", 'extern "C" int helper(); int main() { helper(); }', *helper
    )
    wheel = calling(
        tmp_path, "helper", *helper, extra={"pkg/embedder": program.read_bytes()} if has_embedder else None
    )
    said = rockpack("repair", wheel, status=3 if has_embedder else 0).stderr
    assert ("which many Pythons lack" in said) == has_embedder
    if not has_embedder:
        assert probe(uv_install(tmp_path / "venv", only(tmp_path, "wheelhouse/*")), "pkg") == 7


def test_the_way_to_an_excluded_library_stays_if_it_is_only_opened(rockpack, tmp_path):
    folder = "-Wl,-rpath,/usr/lib/x86_64-linux-gnu/gconv"
    module = compile_module(
        tmp_path, "#include <dlfcn.h>\n", 'dlopen("libJIS.so", RTLD_NOW) ? 7 : -1', folder
    )
    assert (
        "warning"
        not in rockpack("repair", "--exclude", "libJIS.so", write_wheel(tmp_path, "pkg", module)).stderr
    )
    assert probe(uv_install(tmp_path / "venv", only(tmp_path, "wheelhouse/*")), "pkg") == 7


def test_or_if_this_machine_lacks_it(rockpack, tmp_path):
    wheel = calling(
        tmp_path, "far", returning(tmp_path / "build", "far", 7), "-Wl,-rpath,/opt/far/lib:/home/ci/lib"
    )
    rockpack("repair", "--exclude", "libfar.so.1", wheel)
    module = unzip(only(tmp_path, "wheelhouse/*"), tmp_path / "out") / "pkg/_core.abi3.so"
    assert dynamic_entries(module, "RPATH") + dynamic_entries(module, "RUNPATH") == ["/opt/far/lib"]
