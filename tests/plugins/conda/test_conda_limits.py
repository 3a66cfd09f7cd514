"""A requirement admits the same versions in conda as it does in pip."""

import json

import pytest
from packaging.specifiers import SpecifierSet

from kit.clients import client, micromamba, micromamba_install
from kit.conda import records, write_config
from kit.programs import run
from kit.wheels import write_wheel

VERSIONS = """2.5 2.5.1.dev1 2.5.1rc1 2.5.1 2.5.1+rocm6.2 2.5.1+7 2.5.2 2.5.2+gab 2.6.dev0 2.6.0b1 2.6.0rc1
    2.6.0rc1+gab 2.6.0 2.6.0+rocm7 3.0""".split()
LIMITS = """<2.6 <2.6.0 <2.6.0rc1 <=2.5.1 >=2.5.1 >2.5.1 ==2.5.1 !=2.5.1 ==2.5.1+rocm6.2 ~=2.5.1 ==2.5.*
    !=2.5.* >=2.5.1,!=2.5.2,<3 >=2.6 ==2.6 >=2.6.0rc1 <=2.6.0rc1 !=2.6,!=2.5.1""".split()

# Each prints the versions that a spec admits.
CONDA = """
import sys
from conda.models.match_spec import MatchSpec
for spec in sys.argv[2:]:
    print(*[v for v in sys.argv[1].split() if MatchSpec(spec).version.match(v)])
"""


@pytest.fixture
def specs(rockpack, tmp_path):
    metadata = "".join(f"Requires-Dist: dep{number:02}{limit}\n" for number, limit in enumerate(LIMITS))
    rockpack(
        "build",
        write_wheel(tmp_path, "pkg", None, tag="py3-none-any", metadata=metadata),
        "--format",
        "conda",
    )
    (record,) = records(tmp_path / "dist/conda", "noarch").values()
    return ["dep " + spec.split(" ", 1)[1] for spec in record["depends"] if spec.startswith("dep")]


def in_conda(version):
    return version.replace(".dev", "dev")


def admitted(limit):
    return {
        in_conda(version) for version in VERSIONS if SpecifierSet(limit).contains(version, prereleases=True)
    }


def test_conda_admits_what_pip_does(specs):
    versions = " ".join(map(in_conda, VERSIONS))
    lines = run(client("conda").with_name("python"), "-c", CONDA, versions, *specs).stdout.splitlines()
    assert dict(zip(LIMITS, (set(line.split()) for line in lines), strict=True)) == {
        each: admitted(each) for each in LIMITS
    }


def test_so_does_micromamba(specs, tmp_path):
    entry = {"name": "dep", "build": "0", "build_number": 0, "depends": []}
    entries = {f"dep-{version}-0.conda": entry | {"version": version} for version in map(in_conda, VERSIONS)}
    for subdir, listed in [("noarch", entries), ("linux-64", {})]:
        (tmp_path / "channel" / subdir).mkdir(parents=True)
        (tmp_path / "channel" / subdir / "repodata.json").write_text(json.dumps({"packages.conda": listed}))
    for limit, spec in zip(LIMITS, specs, strict=True):
        search = [micromamba(), "search", "--json", "--override-channels", "-c", tmp_path / "channel", spec]
        found = json.loads(run(*search).stdout)["result"]["pkgs"]
        assert {each["version"] for each in found} == admitted(limit), spec


def test_pull_reads_the_limits_back(rockpack, tmp_path):
    rockpack("keygen", "key")
    for version in ["2.5.1+rocm6.2", "2.5.2", "3.0"]:
        write_wheel(tmp_path, "dep", None, tag="py3-none-any", version=version)
    wanted = {"==2.5.1": "2.5.1+rocm6.2", ">2.5.1,<3": "2.5.2", ">=2,!=3.0,!=2.5.2": "2.5.1+rocm6.2"}
    for number, limit in enumerate(wanted):
        write_wheel(
            tmp_path, f"app{number}", None, tag="py3-none-any", metadata=f"Requires-Dist: dep{limit}\n"
        )
    for wheel in tmp_path.glob("*.whl"):
        rockpack("build", wheel, "--format", "conda", "--verify", "load")
    rockpack("publish", "dist", "--key", "key.key")
    pull = ["--from", "channel", "--trust", "key.pub", "--format", "conda", "--dry-run", "--json"]
    for number, version in enumerate(wanted.values()):
        assert json.loads(rockpack("pull", f"app{number}", *pull).stdout)["packages"][0]["version"] == version


@pytest.mark.parametrize("name", ["torch", "pytorch-triton-rocm", "triton-rocm"])
def test_no_name_leads_to_a_cuda_build(rockpack, tmp_path, name):
    wheel = write_wheel(tmp_path, "pkg", None, tag="py3-none-any", metadata=f"Requires-Dist: {name}\n")
    assert "conda-forge has no ROCm build" in rockpack("build", wheel, "--format", "conda", status=1).stderr
    write_config(tmp_path, {"wheel": str(wheel)}, options={"conda": {"name_map": [f"{name}={name}"]}})
    rockpack("build")
    (record,) = records(tmp_path / "dist/conda", "noarch").values()
    assert set(record["depends"]) == {name, "python >=3.9"}


@pytest.mark.parametrize(
    "line", ["dask[array]>=2", "dask @ https://example.org/dask.whl", "dask[array]; python_version > '3.12'"]
)
@pytest.mark.parametrize(
    ("options", "depends"),
    [
        ({"depends": ["dask-core 2.*", "numpy"]}, {"dask-core", "numpy"}),
        ({"name_map": ["dask=dask"]}, {"dask"}),
    ],
)
def test_extras_and_urls_are_errors_until_the_options_settle_them(rockpack, tmp_path, line, options, depends):
    wheel = write_wheel(tmp_path, "pkg", None, tag="py3-none-any", metadata=f"Requires-Dist: {line}\n")
    said = rockpack("build", wheel, "--format", "conda", status=1).stderr
    assert said.count("conda has no extras or URLs") == 1 and "list dask-core in" in said
    write_config(tmp_path, {"wheel": str(wheel)}, options={"conda": options})
    rockpack("build")
    (record,) = records(tmp_path / "dist/conda", "noarch").values()
    assert {spec.split()[0] for spec in record["depends"]} == depends | {"python"}


def requiring(folder, *names):
    metadata = "".join(f"Requires-Dist: {name}\n" for name in names)
    return write_wheel(folder, "pkg", None, tag="py3-none-any", metadata=metadata)


def test_opencvs_packaging_number_is_dropped_and_tritons_client_is_no_gpu_build(rockpack, tmp_path):
    rockpack("build", requiring(tmp_path, "opencv-python==4.10.0.84", "tritonclient"), "--format", "conda")
    (record,) = records(tmp_path / "dist/conda", "noarch").values()
    assert {"py-opencv >=4.10.0.0a0,<4.10.0.post0", "tritonclient"} <= set(record["depends"])


def test_names_that_differ_on_conda_forge_give_modules_that_import(rockpack, tmp_path):
    rockpack("build", requiring(tmp_path, "lmdb", "Brotli", "jaraco.classes", "ninja"), "--format", "conda")
    prefix = micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "pkg", "python=3.12")
    run(prefix / "bin/python", "-c", "import lmdb, brotli, jaraco.classes")
    run(prefix / "bin/ninja", "--version")


@pytest.mark.parametrize("name", ["snappy", "ffmpeg", "libsvm", "bullet"])
def test_a_name_that_is_no_python_package_on_conda_forge_is_an_error(rockpack, tmp_path, name):
    wheel = requiring(tmp_path, name)
    said = rockpack("build", wheel, "--format", "conda", status=1).stderr
    assert f"pkg depends on {name}, which on conda-forge is no Python package" in said
    write_config(tmp_path, {"wheel": str(wheel)}, options={"conda": {"name_map": [f"{name}={name}"]}})
    rockpack("build")
