"""A host and its device packages, from the verifier to the user. Runs on hardware are made up."""

import json
import shutil

import pytest

from kit.clients import client, uv_install
from kit.device_code import code_object
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.projects import write_config
from kit.releases import KERNEL_FAILED, audit, folder_files, record_run, records
from kit.splitting import GPUS, SPLIT, build_split, errors_on, kernel_module
from kit.verifying import CPU_VERSION, HOST_HIP, launcher, stored_evidence, verify, with_driver
from kit.wheels import KERNEL, compile_library, compile_module, write_wheel

DEVICES = [f"pkg-device-{gpu}" for gpu in GPUS]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    return build_split(tmp_path_factory.mktemp("split"), version="1.0rc1")


@pytest.fixture
def dist(built, tmp_path):
    return shutil.copytree(built, tmp_path / "dist")


@pytest.fixture
def released(publish, tmp_path):
    """Publishes the dist, and gives the names of all that the channel then has."""

    def released(*words, status=0):
        publish(tmp_path / "dist", "--to", "channel", *words, status=status)
        return names_in(tmp_path / "channel")

    return released


@pytest.fixture
def pulled(rockpack, trust):
    def pulled(*words, source="channel", **options):
        result = rockpack(
            "pull", *words, "--from", source, "--trust", trust, "--dry-run", "--json", **options
        )
        return [package["url"].split("/")[-2] for package in json.loads(result.stdout)["packages"]]

    return pulled


def names_in(channel):
    return sorted(path.parent.name for path in channel.glob("simple/*/*.whl"))


def pass_on(dist, *gpus, name="pkg"):
    for gpu in gpus:
        record_run(dist, f"{name}-device-{gpu}", gpu)


def test_each_device_package_is_dispatched_with_its_host(dist):
    runs = {run["name"]: run for run in verify(dist, "--level", "dispatch").runs}
    targets = {
        name: {(check["target"], check["outcome"]) for check in run["checks"] if check["level"] == "dispatch"}
        for name, run in runs.items()
    }
    assert targets == {"pkg": set(), **{f"pkg-device-{gpu}": {(gpu, "passed")} for gpu in GPUS}}


def test_the_stand_in_is_not_taken_for_the_machines_own_gpu(rockpack, tmp_path):
    test = {"run": "python -c 'import pkg; exit(pkg.probe())'", "needs": "dispatch", "packages": ["pkg"]}
    wheel = write_wheel(tmp_path, "pkg", kernel_module())
    write_config(tmp_path, {"wheel": wheel}, verify={"tests": [test]})
    rockpack("build", *SPLIT, "--runtime", "system", "--verify", "static")
    report = verify("dist", "--level", "dispatch", cwd=tmp_path, under=with_driver(tmp_path, 110000))
    outcomes = [
        check["outcome"] for run in report.runs for check in run["checks"] if check["name"].startswith("test")
    ]
    assert outcomes == ["passed"] * len(GPUS)


def test_code_that_does_not_load_breaks_its_own_package_alone(rockpack, tmp_path):
    module = kernel_module()
    # The code objects lie in the order of their targets' names. This takes the last one's segments away.
    start = module.rindex(b"\x7fELF\2\1\1\x40")
    wheel = write_wheel(tmp_path, "pkg", module[: start + 56] + bytes(2) + module[start + 58 :])
    rockpack(
        "build", wheel, *SPLIT, "--runtime", "system", "--verify", "dispatch", "--python", PYTHON, status=3
    )
    assert [path.name.split("-")[0] for path in tmp_path.glob("dist/broken/*.whl")] == ["pkg_device_gfx90a"]


def test_the_gpu_level_runs_the_package_of_the_gpu_that_is_there(dist, tmp_path):
    report = verify(
        dist, "--level", "gpu", "--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", CPU_VERSION)
    )
    assert {run["name"]: run["device"]["target"][:6] for run in report.runs} == {
        "pkg": "",
        "pkg-device-gfx90a": "gfx90a",
    }


def test_a_device_package_of_another_build_fails(rockpack, dist, tmp_path):
    wheel = write_wheel(tmp_path, "pkg", kernel_module(), version="1.0rc1")
    flags = ["--split-gpus", "--gpu", "gfx90a", "--runtime", "system", "--verify", "static"]
    rockpack("build", wheel, *flags, "-o", "other")
    shutil.copytree(tmp_path / "other", dist, dirs_exist_ok=True)
    report = verify(only(dist, "*gfx906*.whl"), "--level", "static", status=3)
    assert "pkg-device-gfx906 is from another build than pkg" in report.stderr


def test_one_of_them_alone_is_not_called_passed(dist, tmp_path):
    host, device = (shutil.copy(only(dist, pattern), tmp_path) for pattern in ["pkg-*.whl", "*gfx90a*.whl"])
    verify(host, "--level", "load", *HOST_HIP, cwd=tmp_path)
    assert "device packages are not with it" in verify(host, "--level", "dispatch", status=4).stderr
    assert "its host package is not with it" in verify(device, status=4).stderr


def test_inspect_shows_the_host_with_each(rockpack, dist):
    packages = json.loads(rockpack("inspect", dist, "--json").stdout)["packages"]
    assert {each["name"]: sorted(each["runs_on"]) for each in packages} == {
        "pkg": sorted(GPUS),
        **{f"pkg-device-{gpu}": [gpu] for gpu in GPUS},
    }
    assert "pkg/_core.abi3.so" in rockpack("inspect", only(dist, "*gfx90a*.whl")).stdout


def test_the_matrix_gives_a_runner_the_host_and_its_own_device_package(rockpack, dist, tmp_path):
    write_config(tmp_path, verify={"runners": {"gfx90a": "big"}})
    (job,) = json.loads(rockpack("matrix", dist).stdout)["include"]
    assert [file.split("-")[0] for file in job["files"]] == ["pkg", "pkg_device_gfx90a"]


def test_a_host_waits_for_one_device_package_and_the_others_follow(released, dist, tmp_path):
    assert released(status=5) == []
    pass_on(dist, "gfx90a")
    record_run(dist, "pkg-device-gfx906", "gfx906", KERNEL_FAILED)
    assert released(status=5) == ["pkg", "pkg-device-gfx90a"]
    index = ["--index-url", (tmp_path / "channel/simple").as_uri(), "--pre"]
    assert errors_on(uv_install(tmp_path / "venv", *index, "pkg[device-gfx90a]"), "gfx90a") == [0]
    with pytest.raises(AssertionError, match="pkg-device-gfx"):
        uv_install(tmp_path / "all", *index, "pkg[device-all]")
    pass_on(dist, "gfx1030")
    assert released(status=5) == ["pkg", "pkg-device-gfx1030", "pkg-device-gfx90a"]
    audit(folder_files(tmp_path / "channel"))


def test_a_host_that_fails_holds_back_all(released, dist):
    pass_on(dist, *GPUS)
    record_run(dist, "pkg", "", ("imports", "load", "failed"))
    assert released(status=5) == []


@pytest.fixture
def family(rockpack, tmp_path):
    """gfx1100 and gfx1101 of one family, with code that they share."""
    files = {"pkg/gfx11-generic.hsaco": code_object("gfx11-generic")}
    wheel = write_wheel(tmp_path, "pkg", None, files, tag="py3-none-any")
    write_config(
        tmp_path,
        {"wheel": wheel},
        gpus=["pair"],
        split_gpus=True,
        rules={"families": [{"name": "pair", "members": ["gfx1100", "gfx1101"]}]},
    )
    rockpack("build", "--verify", "load")
    return tmp_path / "dist"


def test_a_pass_on_one_member_counts_for_the_members_that_were_dispatched(released, family):
    pass_on(family, "gfx1100")
    assert released(status=5) == ["pkg", "pkg-device-gfx11-generic", "pkg-device-gfx1100"]
    record_run(family, "pkg-device-gfx1101", "", ("kernel", "gpu", "not_run"), dispatched=("gfx1101",))
    assert released() == ["pkg", "pkg-device-gfx11-generic", "pkg-device-gfx1100", "pkg-device-gfx1101"]


def test_a_member_that_failed_counts_against_its_family_in_the_next_channel_too(
    rockpack, released, key, tmp_path
):
    rules = {"families": [{"name": "trio", "members": list(GPUS)}]}
    channels = {"channel": {"url": "channel", "require": "load"}}
    write_config(tmp_path, gpus=["trio"], split_gpus=True, rules=rules, channels=channels)
    rockpack(
        "build", write_wheel(tmp_path, "pkg", kernel_module()), "--runtime", "system", "--verify", "load"
    )
    pass_on(tmp_path / "dist", "gfx906")
    record_run(tmp_path / "dist", "pkg-device-gfx90a", "gfx90a", KERNEL_FAILED)
    assert released(status=5) == ["pkg", "pkg-device-gfx1030", "pkg-device-gfx906"]
    rockpack("promote", "pkg==1.0", "--from", "channel", "--to", "final", "--key", key, status=5)
    assert names_in(tmp_path / "final") == ["pkg", "pkg-device-gfx906"]


def test_a_channel_may_ask_for_every_member(released, family, tmp_path):
    config = json.loads((tmp_path / "rockpack.yaml").read_text())
    write_config(tmp_path, **config, channels={"channel": {"url": "channel", "every_family_member": True}})
    pass_on(family, "gfx1100")
    assert released(status=5) == ["pkg", "pkg-device-gfx11-generic", "pkg-device-gfx1100"]
    assert len(released("--waive", "pair=no such runner")) == 4


def test_a_familys_runner_misses_nothing_by_having_one_member(rockpack, tmp_path):
    rules = {"families": [{"name": "pair", "members": ["gfx906", "gfx90a"]}]}
    wheel = write_wheel(tmp_path, "pkg", kernel_module())
    write_config(
        tmp_path,
        {"wheel": wheel},
        gpus=["pair"],
        split_gpus=True,
        rules=rules,
        verify={"runners": {"pair": "any"}},
    )
    rockpack("build", "--runtime", "system", "--verify", "static")
    (job,) = json.loads(rockpack("matrix", "dist").stdout)["include"]
    assert len(job["files"]) == 3
    words = ["dist", "--level", "gpu", "--gpu", "pair"]
    verify(*words, *launcher("gfx90a", tmp_path / "log", CPU_VERSION), cwd=tmp_path)
    verify(*words, *launcher("gfx1030", tmp_path / "log", CPU_VERSION), cwd=tmp_path, status=4)
    assert [run["name"] for run in stored_evidence(tmp_path / "dist") if run["device"]["target"]] == [
        "pkg-device-gfx90a"
    ]


def test_a_runtime_goes_out_for_the_gpus_on_which_its_application_passed(
    rockpack, released, pulled, tmp_path
):
    source = KERNEL + 'extern "C" int work() { return launch(); }'
    lib = tmp_path / "rocm/lib"
    compile_library(lib / "librocsolver.so.0", "int plain;", "-Wl,-soname,librocsolver.so.0")
    work = compile_library(lib / "librocrand.so.1", source, "-Wl,-soname,librocrand.so.1", gpus=GPUS[1:])
    link = ["-Wl,--no-as-needed", work, lib / "librocsolver.so.0", f"-Wl,-rpath,{lib}"]
    app = write_wheel(tmp_path, "app", compile_module(tmp_path, 'extern "C" int work();', "work()", *link))
    packages = [
        {"name": "rand", "components": ["rocrand"]},
        {"name": "plain", "components": ["rocsolver"]},
        {"wheel": app, "runtime": "depend"},
    ]
    write_config(
        tmp_path, *packages, rocm="rocm", gpus=GPUS[1:], split_gpus=True, exclude=["libamdhip64.so*"]
    )
    rockpack("build", "--verify", "load", "--python", PYTHON)
    assert not records(tmp_path / "dist", "plain")[0]["device_packages"]
    pass_on(tmp_path / "dist", "gfx90a", name="app")
    record_run(tmp_path / "dist", "app-device-gfx1030", "gfx1030", KERNEL_FAILED)
    names = ["app", "app-device-gfx90a", "plain", "rand", "rand-device-gfx90a"]
    assert released(status=5) == sorted(pulled("app", "--gpu", "gfx90a")) == names


def test_pull_takes_the_device_package_of_every_gpu(rockpack, released, pulled, dist, trust, tmp_path):
    pass_on(dist, "gfx90a", "gfx1030")
    released(status=5)
    assert pulled("pkg") == ["pkg"]
    assert pulled("pkg[device-gfx90a]") == pulled("pkg-device-gfx90a") == ["pkg", "pkg-device-gfx90a"]
    assert pulled("pkg", "--gpu", "gfx90a,gfx1030") == ["pkg", "pkg-device-gfx90a", "pkg-device-gfx1030"]
    words = ["pull", "pkg", "--from", "channel", "--trust", trust]
    assert "lacks its device package for gfx906" in rockpack(*words, "--gpu", "gfx906", status=1).stderr
    assert "no device package was taken" in rockpack(*words, "--dry-run").stderr
    assert "warning" not in rockpack(*words, "--dry-run", "--gpu", "gfx90a").stderr

    machine = with_driver(tmp_path, 90010, 100300)
    run(
        *machine,
        ROCKPACK,
        *words,
        "--env",
        "env",
        cwd=tmp_path,
        env={"PATH": f"/usr/bin:{client('uv').parent}"},
    )
    assert errors_on(tmp_path / "env/bin/python", "gfx90a,gfx1030") == [0, 0]


def test_promote_moves_the_set_and_a_late_one_fits_it(rockpack, released, dist, key, tmp_path):
    words = ["promote", "pkg==1.0rc1", "--from", "channel", "--to", "final", "--key", key, "--version", "1.0"]
    pass_on(dist, "gfx90a", "gfx1030")
    released(status=5)
    rockpack(*words)
    assert names_in(tmp_path / "final") == ["pkg", "pkg-device-gfx1030", "pkg-device-gfx90a"]
    pass_on(dist, "gfx906")
    released()
    rockpack(*words)
    python = uv_install(
        tmp_path / "venv", "--index-url", (tmp_path / "final/simple").as_uri(), "pkg[device-all]==1.0"
    )
    assert errors_on(python, ",".join(GPUS)) == [0, 0, 0]


def test_yank_takes_one_gpu_or_the_set(rockpack, released, dist, tmp_path):
    def yanked():
        return sorted(
            page.stem for page in tmp_path.glob("channel/catalog/*.json") if '"yanked"' in page.read_text()
        )

    pass_on(dist, *GPUS)
    released()
    rockpack("yank", "pkg==1.0rc1", "--from", "channel", "--gpu", "mi250")
    assert yanked() == ["pkg-device-gfx90a"]
    rockpack("yank", "pkg==1.0rc1", "--from", "channel")
    assert yanked() == sorted(["pkg", *DEVICES])


def test_yank_for_a_gpu_also_takes_what_is_not_split(rockpack, released, dist, tmp_path):
    other = write_wheel(tmp_path, "other", kernel_module(), version="1.0rc1")
    rockpack("build", other, "--gpu", "gfx90a", "--each-gpu", "--runtime", "system", "--verify", "load")
    released("--waive", ",".join(GPUS) + "=no runner")
    said = rockpack("yank", "1.0rc1", "--from", "channel", "--gpu", "gfx90a").stdout
    assert said.count("yanked") == 2 and "other-1.0rc1" in said and "pkg_device_gfx90a" in said
