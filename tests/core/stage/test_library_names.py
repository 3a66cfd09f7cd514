"""A process has one library of a name, and every way to reach a library survives packaging."""

import json

import pytest

from kit.clients import micromamba_install, uv_install
from kit.conda import write_config, write_files
from kit.programs import dynamic_entries, only, run
from kit.sandbox import hiding
from kit.wheels import compile_library, compile_module, compile_program, library, names_in, unzip, write_wheel

DLOPEN = "#include <dlfcn.h>\n"
both_formats = pytest.mark.parametrize("format", ["wheel", "conda"])


def returning(folder, number, name="libu.so.1"):
    return library(folder, name, f'extern "C" int u() {{ return {number}; }}')


def calling_u(tmp_path, *link):
    return compile_module(tmp_path, 'extern "C" int u();', "u()", *link)


@pytest.fixture
def output_of(rockpack, tmp_path):
    """Builds and installs wheels, and runs Python code on a machine without tmp_path/b."""

    def output_of(format, wheels, code):
        rockpack("build", *wheels, "--format", format, "--verify", "load")
        if format == "wheel":
            uv_install(tmp_path / "env", *tmp_path.glob("dist/*.whl"))
        else:
            names = [wheel.name.split("-")[0] for wheel in wheels]
            micromamba_install(tmp_path / "env", tmp_path / "dist/conda", *names, "python=3.12")
        return run(*hiding(tmp_path / "b"), tmp_path / "env/bin/python", "-I", "-c", code).stdout.strip()

    return output_of


@both_formats
def test_two_packages_each_run_their_own_build_of_a_library(tmp_path, output_of, format):
    wheels = [
        write_wheel(tmp_path, name, calling_u(tmp_path, *returning(tmp_path / "b" / name, number)))
        for name, number in [("p", 1), ("q", 2)]
    ]
    assert output_of(format, wheels, "import p, q; print(p.probe(), q.probe())") == "1 2"


@both_formats
def test_so_do_two_modules_of_one_package(tmp_path, output_of, format):
    modules = {
        f"pkg/{name}/_core.abi3.so": calling_u(tmp_path, *returning(tmp_path / "b" / name, number))
        for name, number in [("x", 1), ("y", 2), ("z", 2)]
    }
    code = (
        "import pkg.x._core as x, pkg.y._core as y, pkg.z._core as z; print(x.probe(), y.probe(), z.probe())"
    )
    assert output_of(format, [write_wheel(tmp_path, "pkg", None, modules)], code) == "1 2 2"
    assert len(list((tmp_path / "env").rglob("libu-*"))) == 2


def test_one_module_gets_one_library_of_a_name_as_it_did_where_it_was_built(tmp_path, output_of):
    second = returning(tmp_path / "b/second", 2)
    middle = library(
        tmp_path / "b/middle", "libmiddle.so", 'extern "C" int u(); int middle() { return u(); }', *second
    )
    link = [*returning(tmp_path / "b/first", 1), *middle]
    module = compile_module(tmp_path, 'extern "C" int u(); int middle();', "10 * u() + middle()", *link)
    assert (
        output_of("wheel", [write_wheel(tmp_path, "pkg", module)], "import pkg; print(pkg.probe())") == "11"
    )
    assert len(list((tmp_path / "env").rglob("libu-*"))) == 1


@pytest.mark.parametrize("together", [False, True])
def test_the_same_library_over_different_needs_has_two_names(tmp_path, output_of, together):
    modules = {}
    for name, number in [("p", 1), ("q", 2)]:
        folder = tmp_path / "b" / name
        source = 'extern "C" int u(); int top() { return u(); }'
        top = library(folder, "libtop.so.1", source, returning(folder, number)[0], "-Wl,-rpath,$ORIGIN")
        modules[name] = compile_module(tmp_path, "int top();", "top()", *top)
    if together:
        wheels = [write_wheel(tmp_path, "p", modules["p"], {"q/_core.abi3.so": modules["q"]})]
    else:
        wheels = [write_wheel(tmp_path, name, module) for name, module in modules.items()]
    run("cmp", *tmp_path.glob("b/*/libtop.so.1"))
    assert output_of("wheel", wheels, "import p, q._core as q; print(p.probe(), q.probe())") == "1 2"


def test_a_byte_in_the_middle_of_a_large_library_changes_its_name(rockpack, tmp_path):
    source = 'extern "C" { char table[2000000] = {1}; int u() { return table[1000000]; } }'
    link = library(tmp_path / "b", "libu.so.1", source)
    wheel = write_wheel(tmp_path, "pkg", calling_u(tmp_path, *link))
    rockpack("repair", "-w", "before", wheel)
    with open(link[0], "r+b") as file:
        file.seek(1_000_000)
        file.write(b"x")
    rockpack("repair", "-w", "after", wheel)
    assert names_in(only(tmp_path, "before/*")) != names_in(only(tmp_path, "after/*"))


def test_a_packages_own_libraries_of_one_name_fail(rockpack, tmp_path):
    files = {}
    for name, number in [("x", 1), ("y", 2)]:
        built = returning(tmp_path / name, number)[0]
        files[f"pkg/{name}/libu.so.1"] = built.read_bytes()
        files[f"pkg/{name}/_core.abi3.so"] = calling_u(tmp_path, built, "-Wl,-rpath,$ORIGIN")
    wheel = write_wheel(tmp_path, "pkg", None, files)
    assert "different libraries named libu.so.1" in rockpack("repair", wheel, status=3).stderr
    waiver = {"check": "libraries", "file": "libu.so.1", "reason": "only one is ever imported"}
    write_config(tmp_path, verify={"waive_static": [waiver]})
    rockpack("repair", wheel)


@both_formats
@pytest.mark.parametrize("name", ["libu.so.1", "libu.so"])
def test_a_linked_library_can_still_be_opened_by_name(tmp_path, output_of, format, name):
    link = returning(tmp_path / "b", 7)
    (tmp_path / "b/libu.so").symlink_to("libu.so.1")
    same = f'dlsym(dlopen("{name}", RTLD_NOW) ?: dlopen("libc.so.6", RTLD_NOW), "u") == (void*)u ? u() : -1'
    module = compile_module(tmp_path, DLOPEN + 'extern "C" int u();', same, *link)
    assert output_of(format, [write_wheel(tmp_path, "pkg", module)], "import pkg; print(pkg.probe())") == "7"


def test_also_if_the_name_is_stored_as_the_end_of_a_path(tmp_path, output_of):
    opened = 'dlopen("/nowhere/libu.so.1", RTLD_NOW) || dlopen(&"/nowhere/libu.so.1"[9], RTLD_NOW) ? u() : -1'
    module = compile_module(tmp_path, DLOPEN + 'extern "C" int u();', opened, *returning(tmp_path / "b", 7))
    assert output_of("wheel", [write_wheel(tmp_path, "pkg", module)], "import pkg; print(pkg.probe())") == "7"


@both_formats
@pytest.mark.parametrize("name", ["libu.so.1", "libu.so"])
def test_and_from_python_even_after_another_package_has_loaded_it(
    rockpack, tmp_path, output_of, format, name
):
    module = calling_u(tmp_path, *returning(tmp_path / "b", 7))
    (tmp_path / "b/libu.so").symlink_to("libu.so.1")
    script = {"pkg/raw.py": f"import ctypes\nu = ctypes.CDLL('{name}').u\n".encode()}
    wheels = [write_wheel(tmp_path, "pkg", module, script), write_wheel(tmp_path, "other", module)]
    assert f"opens the bundled {name} by name" in rockpack("build", wheels[0], "--dry-run").stderr
    assert output_of(format, wheels, "import other, pkg.raw; print(pkg.raw.u())") == "7"


@pytest.mark.parametrize("opened", ["libu.so", "libu.so.1.0", "$ORIGIN/../lib/libu.so"])
def test_and_a_siblings_library_too(rockpack, tmp_path, opened):
    real = tmp_path / "b/base/lib/libu.so.1.0"
    compile_library(real, 'extern "C" int u() { return 7; }', "-Wl,-soname,libu.so.1")
    for name in ["libu.so", "libu.so.1"]:
        real.with_name(name).symlink_to(real.name)
    source = f'extern "C" int u(); int main() {{ return dlopen("{opened}", RTLD_NOW) ? u() : 1; }}'
    compile_program(tmp_path / "b/tool/bin/tool", DLOPEN + source, real, f"-Wl,-rpath,{real.parent}")
    packages = [{"name": name, "version": "1", "files": {f"b/{name}/": "."}} for name in ["base", "tool"]]
    (tmp_path / "rockpack.yaml").write_text(json.dumps({"runtime": "depend", "packages": packages}))
    rockpack("build")
    uv_install(tmp_path / "env", *tmp_path.glob("dist/*.whl"))
    run(*hiding(tmp_path / "b"), tmp_path / "env/bin/tool", status=7)


@pytest.mark.parametrize("number", [1, 2])
def test_a_module_that_was_linked_to_another_library_than_the_packages_fails(rockpack, tmp_path, number):
    own = returning(tmp_path / "own", 1)[0]
    run("strip", own)
    module = calling_u(tmp_path, *returning(tmp_path / "b", number))
    wheel = write_wheel(tmp_path, "pkg", module, {"pkg/libu.so.1": own.read_bytes()})
    said = rockpack("repair", wheel, status=3 if number == 2 else 0).stderr
    assert ("which is another library" in said) == (number == 2)


@pytest.mark.parametrize("owner", ["tool", "base"])
def test_an_rpath_leads_to_the_baseline_and_not_to_a_build_for_newer_cpus(rockpack, tmp_path, owner):
    link = returning(tmp_path / f"b/{owner}/lib", 1)
    returning(tmp_path / f"b/{owner}/lib/glibc-hwcaps/x86-64-v2", 2)
    compile_program(tmp_path / "b/tool/bin/tool", 'extern "C" int u(); int main() { return u(); }', link[0])
    packages = [
        {"name": name, "version": "1", "files": {f"b/{name}/": "."}} for name in sorted({owner, "tool"})
    ]
    (tmp_path / "rockpack.yaml").write_text(json.dumps({"runtime": "depend", "packages": packages}))
    rockpack("build")
    uv_install(tmp_path / "env", *tmp_path.glob("dist/*.whl"))
    run(tmp_path / "env/bin/tool", status=2)
    run(tmp_path / "env/bin/tool", env={"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-SSE4_2"}, status=1)


@pytest.mark.parametrize("name", ["libu.so", "libu.so.1.0"])
@pytest.mark.parametrize("opener", ["script", "program"])
def test_a_prefix_wheel_keeps_the_names_that_its_code_opens_by_path(rockpack, tmp_path, name, opener):
    prefix = tmp_path / "b"
    compile_library(prefix / "lib/libu.so.1.0", 'extern "C" int u() { return 7; }', "-Wl,-soname,libu.so.1")
    (prefix / "lib/libu.so.1").symlink_to("libu.so.1.0")
    (prefix / "lib/libu.so").symlink_to("libu.so.1")
    write_files(prefix, {"include/u.h": ""})
    if opener == "script":
        code = f"import ctypes, sys\nsys.exit(ctypes.CDLL(sys.path[0] + '/../lib/{name}').u())"
        write_files(prefix, {"bin/tool": f"#!/usr/bin/env python3\n{code}\n"})
    else:
        source = (
            f'int main() {{ return ((int (*)())dlsym(dlopen("$ORIGIN/../lib/{name}", RTLD_NOW), "u"))(); }}'
        )
        compile_program(prefix / "bin/tool", DLOPEN + source)
    write_config(tmp_path, {"name": "p", "version": "1", "files": {"b/": "."}}, formats=["wheel"])
    assert ("a linker cannot use" in rockpack("build").stderr) == (name == "libu.so")
    uv_install(tmp_path / "env", only(tmp_path, "dist/*.whl"))
    run(*hiding(prefix), tmp_path / "env/bin/tool", status=7)


@pytest.mark.parametrize("kind", ["filter", "auxiliary"])
def test_a_filtee_is_bundled(tmp_path, output_of, kind):
    returning(tmp_path / "b", 7, "libreal.so.1")
    flags = [f"-Wl,--{kind}=libreal.so.1", f"-Wl,-rpath,{tmp_path}/b"]
    link = library(tmp_path / "b", "libu.so.1", 'extern "C" int u() { return -1; }', *flags)
    wheel = write_wheel(tmp_path, "pkg", calling_u(tmp_path, *link))
    assert output_of("wheel", [wheel], "import pkg; print(pkg.probe())") == "7"


@pytest.mark.parametrize(("kind", "status"), [("filter", 1), ("auxiliary", 0)])
def test_a_missing_filtee_is_reported(rockpack, tmp_path, kind, status):
    link = library(
        tmp_path / "b", "libu.so.1", 'extern "C" int u() { return 1; }', f"-Wl,--{kind}=libgone.so"
    )
    wheel = write_wheel(tmp_path, "pkg", calling_u(tmp_path, *link))
    assert "libgone.so, which was not found" in rockpack("repair", wheel, status=status).stderr


def test_a_programs_auditor_is_bundled(rockpack, tmp_path):
    source = '#include <unistd.h>\nextern "C" int la_version(int v) { write(1, "audited", 7); return v; }'
    auditor, *_ = library(tmp_path / "b", "libaudit9.so", source)
    tool = compile_program(tmp_path / "tool", "int main() {}", f"-Wl,--audit={auditor}")
    rockpack("repair", write_wheel(tmp_path, "pkg", None, {"pkg/tool": tool.read_bytes()}))
    uv_install(tmp_path / "env", only(tmp_path, "wheelhouse/*"))
    assert (
        run(*hiding(tmp_path / "b"), only(tmp_path, "env/lib/*/site-packages/pkg/tool")).stdout == "audited"
    )


def test_a_loader_of_the_build_machine_is_reported(rockpack, tmp_path):
    tool = compile_program(tmp_path / "tool", "int main() {}", f"-Wl,-I{tmp_path}/ld-linux-x86-64.so.2")
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/tool": tool.read_bytes()})
    assert f"pkg/tool is started by {tmp_path}/ld-linux" in rockpack("repair", wheel, status=3).stderr


def test_an_included_library_of_every_host_goes_only_to_what_links_it(rockpack, tmp_path):
    module = compile_module(
        tmp_path, 'extern "C" const char* zlibVersion();', "*zlibVersion()", "-l:libz.so.1"
    )
    plain = compile_program(tmp_path / "tool", "int main() {}").read_bytes()
    rockpack("repair", "--include", "libz.so.1", write_wheel(tmp_path, "pkg", module, {"pkg/tool": plain}))
    root = unzip(only(tmp_path, "wheelhouse/*"), tmp_path / "out")
    assert only(root, "pkg.libs/lib/*").name in dynamic_entries(root / "pkg/_core.abi3.so", "NEEDED")
    assert dynamic_entries(root / "pkg/tool", "RPATH") == []


@both_formats
def test_why_takes_each_path_that_a_dry_run_prints(rockpack, tmp_path, format):
    link = returning(tmp_path / "outside", 7, "libu-2.1.so.1")
    compile_program(tmp_path / "b/bin/tool", 'extern "C" int u(); int main() { return u(); }', *link)
    write_files(
        tmp_path / "b", {"share/a/data": "", "share/b/data": "", "lib/python3.11/site-packages/p/m.py": ""}
    )
    write_config(tmp_path, {"name": "p", "version": "1", "files": {"b/": "."}}, formats=[format])
    (plan,) = json.loads(rockpack("build", "--dry-run", "--json").stdout)["plans"]
    paths = [file["path"] for file in plan["files"] if file["reason"] != "generated"]
    assert len(paths) == 5
    for path in paths:
        (chain,) = json.loads(rockpack("why", path, "--json").stdout)["chains"]
        assert chain["steps"][-1]["path"].split("/")[-1][:4] == path.split("/")[-1][:4]
