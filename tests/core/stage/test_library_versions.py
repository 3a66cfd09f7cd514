"""Where a tree has several versions of a library, a package takes one."""

import pytest

from kit.conda import write_files
from kit.projects import bundled, planned_paths, write_config
from kit.wheels import compile_module, library, write_wheel


@pytest.mark.parametrize(
    ("soname", "text", "taken"),
    [
        ("librocblas.so.5", "", "5"),
        ("librocblas.so.4", "", "4.4.1"),
        ("librocblas.so.0", "/usr/lib/rocblas/2.47.0/library", "2.47.0"),
    ],
)
def test_only_the_linked_librarys_kernels_are_taken(tmp_path, soname, text, taken):
    link = library(tmp_path / "lib", soname, f'const char* folder() {{ return "{text}"; }}')
    write_files(
        tmp_path, {f"lib/rocblas/{each}/library/TensileLibrary.dat": "x" for each in ("2.47.0", "4.4.1", "5")}
    )
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", *link))
    assert [path for path in bundled(planned_paths(wheel)) if "Tensile" in path] == [
        f"lib/rocblas/{taken}/library/TensileLibrary.dat"
    ]


def test_another_versions_kernels_do_not_count(rockpack, tmp_path):
    library(tmp_path / "lib", "librocblas.so.4", "")
    link = library(tmp_path / "lib", "librocblas.so.5", "")
    write_files(tmp_path, {"lib/rocblas/4.4.1/library/TensileLibrary.dat": "x"})
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", *link))
    assert "librocblas.so.5 lacks its data" in rockpack("build", wheel, status=3).stderr


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    tree = tmp_path_factory.mktemp("two-hips")
    for hip, comgr in [(6, 2), (10, 3)]:
        library(tree / "lib", f"libamd_comgr.so.{comgr}", "")
        library(
            tree / "lib", f"libamdhip64.so.{hip}", f'auto comgr() {{ return "libamd_comgr.so.{comgr}"; }}'
        )
    library(tree / "lib", "libhiprtc.so.10", 'auto comgr() { return "libamd_comgr.so.3"; }')
    library(tree / "lib", "libhsa-runtime64.so.1", "")
    return tree


@pytest.mark.parametrize(
    ("component", "taken"),
    [
        ("hip-runtime", {"libamdhip64.so.10", "libamd_comgr.so.3", "libhiprtc.so.10"}),
        ("hip-runtime@6", {"libamdhip64.so.6", "libamd_comgr.so.2"}),
    ],
)
def test_a_component_takes_the_newest_or_the_chosen_version(tree, tmp_path, component, taken):
    config = write_config(tmp_path, {"name": "rt", "components": [component]}, rocm=tree, formats=["conda"])
    names = {path.removeprefix("lib/") for path in planned_paths(config) if ".so." in path}
    assert names == taken | {"libhsa-runtime64.so.1"}


def test_a_version_that_is_not_there_is_refused(rockpack, tree, tmp_path):
    write_config(tmp_path, {"name": "rt", "components": ["hip-runtime@5"]}, rocm=tree)
    assert "has no hip-runtime@5" in rockpack("build", status=1).stderr


def test_a_name_with_no_version_means_the_version_that_the_package_links_to(tmp_path):
    lib = tmp_path / "rocm/lib"
    hips = [library(lib, f"libamdhip64.so.{major}", "")[0] for major in [6, 7]]
    for name in ["libamd_comgr.so.3", "libhiprtc-builtins.so.6"]:
        library(lib, name, "")
    source = '#include <dlfcn.h>\nvoid* hip() { return dlopen("libamdhip64.so", RTLD_NOW); }'
    link = ["-Wl,--no-as-needed", *library(lib, "libhiprtc.so.6", source), hips[0]]
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", *link))
    paths = bundled(planned_paths(wheel, "--rocm", tmp_path / "rocm"))
    assert [path for path in paths if "amdhip64.so." in path] == ["lib/libamdhip64.so.6"]


def test_with_nothing_to_go_by_a_name_with_no_version_means_the_newest(tmp_path):
    lib = tmp_path / "rocm/lib"
    for name in ["libamdhip64.so.9", "libamdhip64.so.10", "libamd_comgr.so.3", "libhiprtc-builtins.so.6"]:
        library(lib, name, "")
    source = '#include <dlfcn.h>\nvoid* hip() { return dlopen("libamdhip64.so", RTLD_NOW); }'
    link = ["-Wl,--no-as-needed", *library(lib, "libhiprtc.so.6", source)]
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "", "7", *link))
    paths = bundled(planned_paths(wheel, "--rocm", tmp_path / "rocm"))
    assert [path for path in paths if "amdhip64.so." in path] == ["lib/libamdhip64.so.10"]


@pytest.mark.parametrize(("version", "stays"), [("IBVERBS_PRIVATE_57", True), ("IBVERBS_1.1", False)])
def test_a_library_with_a_private_version_of_the_hosts_stays_on_the_host(tmp_path, version, stays):
    (tmp_path / "versions").write_text(f"{version} {{ global: *; }};")
    script = f"-Wl,--version-script={tmp_path}/versions"
    verbs = library(tmp_path / "lib", "libibverbs.so.1", "int verb() { return 7; }", script)
    provider = library(
        tmp_path / "lib", "libmlx5.so.1", "int verb(); int direct() { return verb(); }", *verbs
    )
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "int direct();", "direct()", *provider))
    assert ("libmlx5" not in str(bundled(planned_paths(wheel)))) == stays
    assert "libmlx5" in str(bundled(planned_paths(wheel, "--include", "libibverbs.so.1")))
