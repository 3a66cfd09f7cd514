"""rockpack for glibc 2.28, at work on an older machine that has none of its build's files."""

import json
import re

import pytest

from kit.clients import environment, micromamba_install
from kit.programs import dynamic_entries, only, run
from kit.projects import write_config
from kit.rocm7 import debian11_root, inside
from kit.store import SOURCE, STORE
from kit.wheels import KERNEL, unzip, write_wheel

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    dist = tmp_path_factory.mktemp("manylinux")
    run(
        SOURCE / "packaging/build.sh", "--manylinux", dist, env={"XDG_CACHE_HOME": STORE.parent}, timeout=3600
    )
    return dist


def test_no_file_needs_more_of_the_host_than_the_tag_promises(dist, tmp_path):
    """`auditwheel show` cannot judge it, since that takes a bundled libstdc++ for the host's."""
    wheel = only(dist, "*-none-manylinux_2_28_x86_64.whl")
    files = [path for path in unzip(wheel, tmp_path).rglob("*") if path.is_file()]
    native = [path for path in files if path.read_bytes().startswith(b"\x7fELF")]
    needed = {name for path in native for name in dynamic_entries(path, "NEEDED")}
    from_host = {name.split(".")[0] for name in needed - {path.name for path in files}}
    assert from_host <= {
        "ld-linux-x86-64",
        "libc",
        "libdl",
        "libm",
        "libpthread",
        "libresolv",
        "librt",
        "libutil",
    }
    versions = re.findall(r"Name: GLIBC_2\.(\d+)\S* +Flags", run("readelf", "--version-info", *native).stdout)
    assert max(map(int, versions)) <= 28


def test_its_wheel_packages_verifies_and_publishes_on_debian_11(dist, tmp_path):
    old = inside(debian11_root(), tmp_path, dist)
    run(*old, "python3", "-m", "venv", "tools")
    run(*old, "tools/bin/pip", "install", "--no-index", only(dist, "*.whl"))
    rockpack = [*old, "tools/bin/rockpack"]

    shared = [*old, "gcc", "-shared", "-fPIC", "-xc", "-", "-xnone", "-o"]
    (tmp_path / "lib").mkdir()
    run(*shared, "lib/libseven.so.1", "-Wl,-soname,libseven.so.1", stdin="int seven() { return 7; }")
    link = ["lib/libseven.so.1", f"-Wl,-rpath,{tmp_path}/lib"]
    run(*shared, "libmine.so", *link, stdin="int seven(); int mine() { return seven(); }")
    files = {"pkg/libmine.so": (tmp_path / "libmine.so").read_bytes()}
    wheel = write_wheel(tmp_path, "pkg", None, files, tag="py3-none-linux_x86_64")

    run(*rockpack, "build", wheel, "--format", "wheel,conda", "--verify", "static")
    (tmp_path / "lib/libseven.so.1").unlink()
    runs = json.loads(run(*rockpack, "verify", "dist", "--level", "load", "--json").stdout)["evidence"]
    assert [{check["outcome"] for check in each["checks"]} for each in runs] == [{"passed"}] * 2
    run(*rockpack, "keygen", "release")
    run(*rockpack, "publish", "dist", "--key", "release.key")
    run(*rockpack, "pull", "pkg", "--from", "channel", "--trust", "release.pub", "--env", "tools")
    code = "import ctypes, pkg; print(ctypes.CDLL(pkg.__path__[0] + '/libmine.so').mine())"
    assert run(*old, "tools/bin/python", "-c", code).stdout == "7\n"


def test_its_probe_judges_programs_and_runs_over_the_stand_in_there(dist, tmp_path):
    """Both preload libraries, which forward calls to a libc that lacks some of today's functions."""
    run("tar", "-xf", only(dist, "*.tar.zst"), "--strip-components=1", cwd=tmp_path)
    old = inside(debian11_root(), tmp_path)
    (tmp_path / "prefix/bin").mkdir(parents=True)
    source = "#include <sys/stat.h>\nint main() { struct stat s; return stat(PATH, &s) ? 9 : 0; }"
    for name, path in (("root", "/"), ("driver", "/dev/kfd")):
        run(*old, "gcc", f'-DPATH="{path}"', "-xc", "-", "-o", f"prefix/bin/{name}", stdin=source)
    write_config(tmp_path, {"name": "tool", "files": {"prefix/": "."}}, verify={"tests": [{"run": "root"}]})
    assert "load passed" in run(*old, "bin/rockpack", "build").stderr
    run(*old, "prefix/bin/driver", status=9)
    run(*old, "bin/rockpack", "run", "--package", "dist", "--gpu", "gfx90a", "--", "driver")


def test_its_conda_package_and_tarball_run_there_too(dist, tmp_path):
    micromamba_install(tmp_path / "env", dist / "conda", "rockpack", conda_forge=False, glibc="2.28")
    run("tar", "-xf", only(dist, "*.tar.zst"), "--strip-components=1", cwd=tmp_path)
    for program in ("env/bin/rockpack", "bin/rockpack"):
        assert run(*inside(debian11_root(), tmp_path), program, "--version").stdout.startswith("rockpack ")
    # A package under test would inherit it, and so get rockpack's own libraries.
    assert dynamic_entries(tmp_path / "libexec/rockpack/rockpack-probe", "RPATH") == []


def test_it_dispatches_a_kernel_with_a_real_hip_there(dist, tmp_path):
    run("tar", "-xf", only(dist, "*.tar.zst"), "--strip-components=1", cwd=tmp_path)
    hip = environment("hip63")
    old = inside(debian11_root(), tmp_path, hip)
    (tmp_path / "kernel.hip").write_text(KERNEL + 'extern "C" int go() { return launch(); }')
    run("hipcc", "--offload-arch=gfx90a", "-O2", "-fPIC", "-c", "kernel.hip", cwd=tmp_path)
    link = [f"-L{hip}/lib", f"-Wl,-rpath,{hip}/lib", "-lamdhip64"]
    run(*old, "gcc", "-shared", "kernel.o", "-o", "libkernel.so", *link)
    files = {"pkg/libkernel.so": (tmp_path / "libkernel.so").read_bytes()}
    wheel = write_wheel(tmp_path, "pkg", None, files, tag="py3-none-linux_x86_64")
    # conda-forge's HIP needs newer ones of these than Debian 11 has.
    include = ["--include", hip / "lib/libstdc++.so.6", "--include", hip / "lib/libgcc_s.so.1"]
    said = run(*old, "bin/rockpack", "build", wheel, *include, "--verify", "dispatch").stderr
    assert "dispatch passed for gfx90a" in said
