"""pull takes the newest build that can run on this machine, and fetches no other."""

import http.server
import json

import pytest

from kit.clients import environment_of
from kit.programs import PYTHON, only
from kit.projects import write_config
from kit.releases import amend
from kit.web import serving
from kit.wheels import compile_library, compile_program, write_wheel

CHANNELS = {"all": {"url": "channel", "require": "static"}}
FOREIGN_TAGS = [
    "manylinux_2_99_x86_64",
    "manylinux_2_28_aarch64",
    "manylinux_2_31_riscv64",
    "manylinux_2_28_s390x",
    "manylinux_2_17_i686",
    "linux_armv7l",
    "musllinux_1_2_x86_64",
]


@pytest.fixture
def release(rockpack, publish, tmp_path):
    """Publishes packages that would be loaded on their own machines. `fields` go into their records."""

    def release(version, *packages, package_format="wheel", **fields):
        write_config(tmp_path, *packages, version=version, formats=[package_format], channels=CHANNELS)
        rockpack("build", "--verify", "static", "-o", f"dist-{version}")
        amend(tmp_path / f"dist-{version}", **fields)
        publish(f"dist-{version}", "--to", "all")

    return release


@pytest.fixture
def release_wheel(release, tmp_path):
    def release_wheel(version, tag, name="app", **options):
        release(version, {"wheel": write_wheel(tmp_path, name, None, version=version, tag=tag, **options)})

    return release_wheel


@pytest.fixture
def served(tmp_path):
    """The channel's address, and the archives that were asked for."""
    archives = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            if self.path.endswith((".whl", ".conda")):
                archives.append(self.path.rpartition("/")[2])

    with serving(tmp_path / "channel", Handler) as address:
        yield address, archives


@pytest.fixture
def pull(rockpack, trust, served):
    def pull(*words, python=PYTHON, **options):
        env = {"PATH": "/usr/bin:/bin", "VIRTUAL_ENV": None, "CONDA_PREFIX": None, "no_proxy": "*"}
        source = ["--from", served[0], "--trust", trust, "--python", python]
        return rockpack("pull", "app", *source, *words, env=env, **options)

    return pull


@pytest.fixture
def pulled(pull, served):
    """The names and versions that pull takes. A dry run must name the same files, and fetch none."""

    def pulled(**options):
        fetched = served[1]
        fetched.clear()
        report = json.loads(pull("--into", "checkout", "--dry-run", "--json", **options).stdout)
        named = sorted(package["url"].rpartition("/")[2] for package in report["packages"])
        assert fetched == []
        pull("--into", "checkout", **options)
        assert sorted(set(fetched)) == named
        return ["-".join(file.split("-")[:2]) for file in named]

    return pulled


def answer_library(folder, needs_newer_glibc):
    source, flags = "int answer() { return 42; }", []
    if needs_newer_glibc:
        (folder / "versions").write_text("GLIBC_2.99 { global: fmod; };")
        fmod = 'extern "C" double fmod(double, double)'
        script = f"-Wl,-soname,libm.so.6,--version-script={folder}/versions"
        flags = [compile_library(folder / "new/libm.so.6", fmod + " { return 0; }", script, "-fno-builtin")]
        source = fmod + "; volatile double x; int answer() { return fmod(x, x); }"
    return compile_library(folder / "lib/libanswer.so", source, "-Wl,-soname,libanswer.so", *flags)


def holding(name, library):
    return {"name": name, "files": {str(library): "lib/libanswer.so"}}


@pytest.mark.parametrize("tag", FOREIGN_TAGS)
def test_a_newer_wheel_for_another_platform_is_passed_over(release_wheel, pulled, tag):
    release_wheel("1.0", "py3-none-manylinux_2_17_x86_64")
    release_wheel("2.0", f"py3-none-{tag}")
    assert pulled() == ["app-1.0"]


@pytest.mark.parametrize(
    "tag", ["any", "linux_x86_64", "manylinux2014_x86_64", "manylinux_2_17_x86_64.musllinux_1_2_x86_64"]
)
def test_a_newer_wheel_that_suits_is_taken(release_wheel, pulled, tag):
    release_wheel("1.0", "py3-none-any")
    release_wheel("2.0", f"py3-none-{tag}")
    assert pulled() == ["app-2.0"]


def test_the_older_release_is_installed(release_wheel, pull, tmp_path):
    release_wheel("1.0", "py3-none-manylinux_2_17_x86_64")
    release_wheel("2.0", "py3-none-manylinux_2_99_x86_64")
    pull("--env", "env", "--installer", "pip")
    assert only(tmp_path, "env/lib/*/site-packages/app-*").name == "app-1.0.dist-info"


@pytest.mark.parametrize("package_format", ["wheel", "conda"])
def test_a_build_that_needs_a_newer_glibc_is_passed_over(release, pulled, tmp_path, package_format):
    for version in ["1.0", "2.0"]:
        library = answer_library(tmp_path, needs_newer_glibc=version == "2.0")
        release(version, holding("app", library), package_format=package_format)
    assert pulled() == ["app-1.0"]


@pytest.mark.parametrize("subdir", ["linux-aarch64", "linux-s390x", "linux-riscv64"])
def test_a_conda_package_of_another_subdir_is_passed_over(release, pulled, tmp_path, subdir):
    package = holding("app", answer_library(tmp_path, needs_newer_glibc=False))
    release("1.0", package, package_format="conda")
    release("2.0", package, package_format="conda", platform=subdir)
    assert pulled() == ["app-1.0"]


@pytest.mark.parametrize("package_format", ["wheel", "conda"])
def test_a_sibling_that_needs_a_newer_glibc_rules_out_its_release(release, pulled, tmp_path, package_format):
    library = answer_library(tmp_path, needs_newer_glibc=False)
    source = "int answer(); int main() { return answer(); }"
    compile_program(tmp_path / "bin/app", source, library, f"-Wl,-rpath,{library.parent}")
    app = {"name": "app", "files": {"bin/app": "bin/app"}, "runtime": "depend"}
    release("1.0", holding("answer", library), app, package_format=package_format)
    answer_library(tmp_path, needs_newer_glibc=True)
    release("2.0", holding("answer", library), app, package_format=package_format)
    assert pulled() == ["answer-1.0", "app-1.0"]


def test_a_requirement_is_chosen_by_platform_too(release_wheel, pulled):
    release_wheel("1.0", "py3-none-any", name="base")
    release_wheel("2.0", "py3-none-manylinux_2_99_x86_64", name="base")
    release_wheel("3.0", "py3-none-any", metadata="Requires-Dist: base\n")
    assert pulled() == ["app-3.0", "base-1.0"]


@pytest.mark.parametrize(
    ("spec", "suiting", "other"),
    [
        ("python=3.13", "cp313-cp313", "cp313-cp313t"),
        ("python-freethreading=3.13", "cp313-cp313t", "cp313-cp313"),
        ("python-freethreading=3.13", "cp313-cp313t", "cp311-abi3"),
    ],
)
def test_a_wheel_for_the_other_kind_of_python_is_passed_over(release_wheel, pulled, spec, suiting, other):
    release_wheel("1.0", f"{suiting}-linux_x86_64")
    release_wheel("2.0", f"{other}-linux_x86_64")
    assert pulled(python=environment_of(spec) / "bin/python") == ["app-1.0"]


@pytest.mark.parametrize("words", [[], ["--dry-run"]], ids=str)
def test_when_nothing_suits_each_builds_platform_is_named(release_wheel, pull, served, tmp_path, words):
    for number, tag in enumerate(FOREIGN_TAGS):
        release_wheel(f"1.{number}", f"py3-none-{tag}")
    errors = pull("--into", "checkout", *words, status=1).stderr
    assert [tag for tag in FOREIGN_TAGS if tag not in errors] == []
    assert served[1] == [] and not (tmp_path / "checkout").exists()
