"""What an extension requires of the dependencies that it links to, as pip and micromamba read it."""

import json

import pytest

from kit.clients import micromamba_install, pip_install
from kit.conda import records
from kit.device_code import bundle, fat_library
from kit.programs import only, run
from kit.projects import errors_in, plans, write_config
from kit.sandbox import probe
from kit.wheels import KERNEL, compile_library, compile_module, library, write_wheel

PORTABLE = "py3-none-manylinux_2_34_x86_64"
DECLARED = 'extern "C" int aoti_torch_seven(), torch_zero(); namespace at { int ones(long); }'
DEFINED = """
    extern "C" int aoti_torch_seven() { return 7; }
    extern "C" int torch_zero() { return 0; }
    namespace at { int ones(long) { return 0; } }"""
STABLE = "aoti_torch_seven() + torch_zero()"
UNSTABLE = "aoti_torch_seven() + at::ones(1)"


@pytest.fixture(scope="module")
def torches(tmp_path_factory):
    """A folder of wheels. As in the real ones, libtorch only leads to the library that has the functions."""
    work = tmp_path_factory.mktemp("torch")
    cpu = library(work, "libtorch_cpu.so", DEFINED)[0]
    front = library(work, "libtorch.so", "", "-Wl,--no-as-needed,-rpath,$ORIGIN", cpu)[0]
    other = library(work, "libsleef-0123abcd.so", "")[0]
    attention = compile_library(work / "libaotriton_v2.so", "", "-Wl,-soname,libaotriton_v2.so.0.10.0")
    files = {f"torch/lib/{file.name}": file.read_bytes() for file in (cpu, front, other, attention)}
    files["torch/lib/aotriton.images/amd-gfx90a/flash/attn_fwd.aks2"] = b"AKS2"
    for version in ["2.13.0+rocm7.1", "2.14.1+rocm7.2", "2.15.0.dev20261101+rocm7.2", "2.15.0+rocm7.2"]:
        write_wheel(work / "wheels", "torch", None, files, version, PORTABLE)
    return work / "wheels"


@pytest.fixture(scope="module")
def builder(torches):
    return pip_install(torches.parent / "env", "-f", torches, "torch==2.14.1")


def extension(work, python, expression, *requirements, links=("torch",)):
    folder = only(python.parents[1], "lib/*/site-packages/torch/lib")
    flags = ["-Wl,--no-as-needed", *(folder / f"lib{name}.so" for name in links), f"-Wl,-rpath,{folder}"]
    metadata = "".join(f"Requires-Dist: {each}\n" for each in requirements)
    return write_wheel(work, "ext", compile_module(work, DECLARED, expression, *flags), metadata=metadata)


def required(*arguments):
    (plan,) = plans(*arguments)
    return sorted(each.replace(" ", "") for each in plan["requirements"])


def test_the_stable_abi_takes_later_releases_and_no_earlier_one(rockpack, torches, builder, tmp_path):
    rockpack("build", extension(tmp_path, builder, STABLE, "torch"), "--python", builder)
    wheel = only(tmp_path, "dist/*.whl")
    assert probe(pip_install(tmp_path / "later", "-f", torches, wheel, "torch==2.15.0"), "ext") == 7
    with pytest.raises(AssertionError, match="conflict"):
        pip_install(tmp_path / "earlier", "-f", torches, wheel, "torch==2.13.0")
    assert "stable ABI" not in rockpack("inspect", wheel).stdout


def test_any_other_symbol_keeps_the_exact_pin_and_inspect_names_it(rockpack, builder, tmp_path):
    wheel = extension(tmp_path, builder, UNSTABLE, "torch")
    assert "torch==2.14.1+rocm7.2" in required(wheel, "--python", builder)
    rockpack("build", wheel, "--python", builder, "--verify", "static")
    write_config(tmp_path, python=builder)
    for words in [["dist"], [wheel]]:
        assert "not in torch's stable ABI  at::ones(long)" in rockpack("inspect", *words).stdout
        (package,) = json.loads(rockpack("inspect", *words, "--json").stdout)["packages"]
        assert package["unstable_symbols"] == ["at::ones(long)"]


@pytest.mark.parametrize(
    ("expression", "links"),
    [("7", ["torch"]), (STABLE, ["torch", "sleef-0123abcd"]), (STABLE, ["torch", "aotriton_v2"])],
)
def test_without_proof_of_the_stable_abi_the_pin_is_exact(builder, tmp_path, expression, links):
    wheel = extension(tmp_path, builder, expression, links=links)
    assert required(wheel, "--python", builder) == ["torch==2.14.1+rocm7.2"]


def test_no_other_project_is_taken_to_keep_its_abi(tmp_path):
    files = {"torch/lib/libtorch.so": library(tmp_path, "libtorch.so", DEFINED)[0].read_bytes()}
    python = pip_install(tmp_path / "env", write_wheel(tmp_path, "torch_sparse", None, files, tag=PORTABLE))
    assert required(extension(tmp_path, python, STABLE), "--python", python) == ["torch-sparse==1.0"]


@pytest.mark.parametrize(
    ("own", "option", "status"),
    [
        (['torch<2.14; sys_platform == "linux"'], [], 1),
        (['torch<2.14; sys_platform == "win32"', 'torch<2.14; python_version < "3.12"'], [], 0),
        (["torch @ https://example.org/torch-2.13.0%2Brocm7.1-py3-none-any.whl"], [], 1),
        ([], ["torch<2.14"], 1),
    ],
)
@pytest.mark.parametrize("expression", [STABLE, UNSTABLE])
def test_no_requirement_may_refuse_the_linked_version(
    rockpack, builder, tmp_path, expression, own, option, status
):
    write_config(
        tmp_path,
        {"wheel": extension(tmp_path, builder, expression, *own)},
        options={"wheel": {"requires": option}},
    )
    said = rockpack("build", "--dry-run", "--python", builder, status=status).stderr
    assert ("but it is linked to torch==2.14.1+rocm7.2" in said) == (status == 1)


def test_a_nightly_is_its_own_lower_bound(torches, tmp_path):
    python = pip_install(tmp_path / "env", "-f", torches, "torch==2.15.0.dev20261101")
    assert required(extension(tmp_path, python, STABLE), "--python", python) == ["torch>=2.15.0.dev20261101"]


def test_the_wheels_own_limits_still_hold(rockpack, builder, tmp_path):
    wheel = extension(tmp_path, builder, STABLE, "torch<2.16")
    assert required(wheel, "--python", builder) == ["torch<2.16", "torch>=2.14"]
    write_config(
        tmp_path, {"wheel": wheel}, formats=["conda"], options={"conda": {"name_map": ["torch=torch"]}}
    )
    limits = [each for each in required(tmp_path / "rockpack.yaml", "--python", builder) if "torch" in each]
    assert limits == ["torch<2.16dev0", "torch>=2.14.0.0a0"]
    wheel = extension(tmp_path, builder, STABLE, "torch<2.14")
    assert (
        "but it is linked to"
        in rockpack("build", wheel, "--python", builder, "--format", "wheel", status=1).stderr
    )


@pytest.mark.parametrize("own", [[], ["torch"], ["Torch==2.14.1+rocm7.2"]])
def test_a_pin_replaces_the_derived_requirement_and_the_wheels_own(builder, tmp_path, own):
    package = {"wheel": extension(tmp_path, builder, UNSTABLE, *own, "numpy"), "pins": {"NumPy": "<3"}}
    config = write_config(tmp_path, package, pins={"torch": ">=2.14, <2.15"})
    assert [each.lower() for each in required(config, "--python", builder)].count("torch>=2.14,<2.15") == 1
    assert sorted(each.lower() for each in required(config, "--python", builder)) == [
        "numpy<3",
        "torch>=2.14,<2.15",
    ]


def test_micromamba_keeps_within_a_pin(rockpack, torches, builder, tmp_path):
    for wheel in torches.glob("torch-2.1[45].[01]+*"):
        rockpack("build", wheel, "--format", "conda", "--verify", "static")
    options = {"conda": {"name_map": ["torch=torch"]}}
    package = {"wheel": extension(tmp_path, builder, UNSTABLE, "torch"), "pins": {"torch": ">=2.13,<2.15"}}
    write_config(tmp_path, package, formats=["conda"], options=options)
    rockpack("build", "--python", builder, "--verify", "static")
    prefix = micromamba_install(tmp_path / "env", tmp_path / "dist/conda", "ext", "python=3.12")
    assert only(prefix, "conda-meta/torch-*").name.startswith("torch-2.14.1")
    assert probe(prefix / "bin/python", "ext") == 7


@pytest.mark.parametrize(
    ("pins", "status", "said"),
    [
        (
            {"torch": ">=2.15"},
            1,
            "ext is linked to torch 2.14.1+rocm7.2, which its pin >=2.15 does not allow",
        ),
        ({"torch": "2.14"}, 2, "'2.14' is no limit on a version"),
        ({"trch": ">=2.14"}, 0, "the pin of trch matches no dependency"),
    ],
)
def test_a_pin_that_cannot_be_meant_is_reported(rockpack, builder, tmp_path, pins, status, said):
    write_config(tmp_path, {"wheel": extension(tmp_path, builder, STABLE)}, pins=pins)
    assert said in rockpack("build", "--dry-run", "--python", builder, status=status).stderr


@pytest.mark.parametrize("format", ["wheel", "conda"])
def test_a_sibling_can_be_pinned_too(rockpack, tmp_path, format):
    link = library(tmp_path / "prefix/lib", "libbase.so.1", "int seven() { return 7; }")
    wheel = write_wheel(tmp_path, "ext", compile_module(tmp_path, "int seven();", "seven()", *link))
    packages = [
        {"name": "My_Base", "files": {"prefix/": "."}},
        {"wheel": wheel, "pins": {"my-base": "~=1.0"}},
    ]
    write_config(tmp_path, *packages, formats=[format], runtime="depend")
    rockpack("build")
    if format == "conda":
        (record,) = [each for each in records(tmp_path / "dist/conda").values() if each["name"] == "ext"]
        lines = record["depends"]
    else:
        lines = run("unzip", "-p", only(tmp_path, "dist/ext-*.whl"), "*/METADATA").stdout.splitlines()
    (line,) = [each for each in lines if "base" in each.lower()]
    assert "==" not in line and line.endswith("~=1.0" if format == "wheel" else "1.*")


def test_a_range_keeps_a_conda_sibling_to_its_gpu(tmp_path):
    base = fat_library(
        tmp_path / "prefix/lib/libbase.so.1", [bundle("gfx90a", "gfx1030")], "-Wl,-soname,libbase.so.1"
    )
    wheel = write_wheel(tmp_path, "ext", compile_module(tmp_path, "", "7", "-Wl,--no-as-needed", base))
    packages = [
        {"name": "base", "files": {"prefix/lib/*.1": "lib"}},
        {"wheel": wheel, "pins": {"base": ">=1"}},
    ]
    config = write_config(
        tmp_path, *packages, formats=["conda"], runtime="depend", gpus=["gfx90a", "gfx1030"], each_gpu=True
    )
    builds = [
        each.split()[-1]
        for plan in plans(config)
        for each in plan["requirements"]
        if each.startswith("base >=")
    ]
    assert sorted(builds) == ["gfx1030_*", "gfx90a_*"]


def test_a_split_dependencys_device_package_has_its_limits_and_is_named_in_advice(
    rockpack, torches, tmp_path
):
    kernels = compile_library(tmp_path / "libtorch.so", KERNEL + DEFINED, gpus=["gfx90a", "gfx1030"])
    files = {"torch/lib/libtorch.so": kernels.read_bytes()}
    flags = ["--runtime", "system", "--verify", "static"]
    wheel = write_wheel(tmp_path / "in", "torch", None, files, "2.14.1")
    rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a,gfx1030", "-o", "torch", *flags)
    python = pip_install(tmp_path / "env", "-f", tmp_path / "torch", "torch[device-gfx90a]")
    words = [extension(tmp_path, python, STABLE), "--python", python, *flags]
    assert required(*words, "--gpu", "gfx90a") == ["torch-device-gfx90a>=2.14", "torch>=2.14"]
    said = rockpack("build", *words, "--gpu", "gfx1030", status=3).stderr
    assert errors_in(said) == ["ext requires no package that holds ROCm's kernels for gfx1030"]
    assert "install torch-device-gfx1030 where --python is" in said and "rocm-sdk" not in said
