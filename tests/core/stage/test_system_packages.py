"""Where a bundled library came from, on other distributions than the one that runs the tests."""

import json

from kit.programs import ROCKPACK, only, run
from kit.sandbox import hiding
from kit.wheels import compile_module, library, unzip, write_wheel

SPEC = """
Name: vendor-libs
Version: 1.2
Release: 3.el8
Summary: A library
License: MIT
AutoReqProv: no
%description
%install
cp -a {root}/opt %{{buildroot}}/
%files
/opt/vendor/lib/libvendor.so.1
%license /opt/vendor/TERMS
%doc /opt/vendor/README
"""


def repaired_on(distribution, tmp_path, wheel, *mounts):
    (tmp_path / "os-release").write_text(f'NAME="Some Linux"\nID="{distribution}"\nVERSION_ID="8"\n')
    machine = [*hiding(), "--ro-bind", tmp_path / "os-release", "/usr/lib/os-release", *mounts]
    run(*machine, ROCKPACK, "repair", wheel, cwd=tmp_path, env={"HOME": tmp_path})
    info = only(unzip(only(tmp_path, "wheelhouse/*"), tmp_path / "out"), "*.dist-info")
    return json.loads((info / "sboms/rockpack.cdx.json").read_text())["components"], info / "licenses/bundled"


def test_ubuntus_packages_are_not_called_debians(tmp_path):
    module = compile_module(
        tmp_path, 'extern "C" int numa_available();', "numa_available()", "-l:libnuma.so.1"
    )
    (component,), licenses = repaired_on("ubuntu", tmp_path, write_wheel(tmp_path, "pkg", module))
    assert component["purl"].startswith("pkg:deb/ubuntu/libnuma1@")
    assert (licenses / "libnuma1/copyright").exists()


def test_an_rpms_name_version_and_licence(tmp_path):
    vendor = tmp_path / "root/opt/vendor"
    built, *_ = library(vendor / "lib", "libvendor.so.1", "int seven() { return 7; }")
    (vendor / "TERMS").write_text("the terms")
    (vendor / "README").touch()
    (tmp_path / "vendor.spec").write_text(SPEC.format(root=tmp_path / "root"))
    (tmp_path / ".rpmmacros").write_text(f"%_dbpath {tmp_path}/rpmdb\n%_build_id_links none\n")
    run("rpmbuild", "-bb", tmp_path / "vendor.spec", env={"HOME": tmp_path})
    run(
        "rpm",
        "--install",
        "--justdb",
        "--nodeps",
        "--force-debian",
        only(tmp_path, "rpmbuild/RPMS/*/*"),
        env={"HOME": tmp_path},
    )
    module = compile_module(tmp_path, "int seven();", "seven()", built, "-Wl,-rpath,/opt/vendor/lib")
    wheel = write_wheel(tmp_path, "pkg", module)
    (component,), licenses = repaired_on("almalinux", tmp_path, wheel, "--ro-bind", vendor.parent, "/opt")
    assert component["purl"] == "pkg:rpm/almalinux/vendor-libs@1.2-3.el8"
    assert "MIT" in json.dumps(component["licenses"])
    assert only(licenses, "vendor-libs/*").read_text() == "the terms"


def test_a_system_package_of_rocm_has_its_licence_in_the_tree(tmp_path):
    rocm = tmp_path / "opt/rocm-7"
    built, *_ = library(rocm / "lib", "librocrand.so.1", "int seven() { return 7; }")
    (rocm / "share/doc/rocrand").mkdir(parents=True)
    (rocm / "share/doc/rocrand/LICENSE.txt").write_text("the terms")
    (tmp_path / "dpkg/info").mkdir(parents=True)
    (tmp_path / "dpkg/info/rocrand7.list").write_text("/opt/rocm-7/lib/librocrand.so.1\n")
    (tmp_path / "dpkg/status").write_text("Package: rocrand7\nVersion: 4.0\n")
    module = compile_module(tmp_path, "int seven();", "seven()", built, "-Wl,-rpath,/opt/rocm-7/lib")
    mounts = ["--ro-bind", rocm.parent, "/opt", "--ro-bind", tmp_path / "dpkg", "/var/lib/dpkg"]
    (component,), licenses = repaired_on("ubuntu", tmp_path, write_wheel(tmp_path, "pkg", module), *mounts)
    assert component["purl"] == "pkg:deb/ubuntu/rocrand7@4.0"
    assert only(licenses, "rocrand7/*").read_text() == "the terms"
