import base64
import json
import shutil
import zipfile

import pytest

from kit import fault_proxy as faults
from kit.clients import client, environment, make_venv
from kit.conda import write_files
from kit.device_code import kpack_archive
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.projects import write_config
from kit.releases import NIGHTLY, amend, as_hip, build_tool, build_wheel, bundle_of, folder_files, hip_wheel
from kit.sandbox import probe, stand_in_gpu, without_rocm
from kit.splitting import GPUS, build_split, kernel_module
from kit.wheels import write_wheel

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}


@pytest.fixture
def pull(rockpack, trust):
    def pull(name, *words, source="channel", env=None, **options):
        path = f"/usr/bin:{client('uv').parent}:{shutil.which('micromamba').rpartition('/')[0]}:/bin"
        env = {"PATH": path, "VIRTUAL_ENV": None, "CONDA_PREFIX": None, "no_proxy": "*"} | (env or {})
        return rockpack("pull", name, "--from", source, "--trust", trust, *words, env=env, **options)

    return pull


@pytest.fixture
def chosen(pull):
    def chosen(*words, **options):
        report = json.loads(pull(*words, "--dry-run", "--json", **options).stdout)
        return [package["url"].split("/channel/")[1] for package in report["packages"]]

    return chosen


@pytest.fixture(scope="module")
def older(tmp_path_factory):
    return build_tool(tmp_path_factory.mktemp("older"), "7.9.0")


@pytest.mark.parametrize(
    "installer", ["uv", *(pytest.param(name, marks=pytest.mark.full) for name in ["pip", "micromamba"])]
)
def test_it_installs_into_a_new_and_then_the_existing_environment(
    publish, pull, older, dist, tmp_path, installer
):
    publish(dist)
    publish(older)
    for name, version in [("tool<7.10", "7.9.0"), ("Tool", NIGHTLY)]:
        pull(name, "--env", "env", "--installer", installer)
        assert run(*without_rocm(), tmp_path / "env/bin/tool").stdout == "42\n"
        assert {path.read_text() for path in (tmp_path / "env").rglob("VERSION")} == {f"tool {version}\n"}
    records = "conda-meta/*.json" if installer == "micromamba" else "lib/*/site-packages/*.dist-info"
    assert sorted(path.name[:9] for path in (tmp_path / "env").glob(records)) == ["answer-7.", "tool-7.12"]


def test_it_reads_s3_with_or_without_keys_and_plain_http(publish, pull, dist, bucket, proxy, tmp_path):
    publish(dist, "--to", bucket.s3(), env=bucket.env())
    pull("tool", "--env", "signed", source=bucket.s3(), env=bucket.env())
    pull("tool", "--env", "anonymous", source=bucket.s3(), env=bucket.env(**NO_KEYS))
    proxy.break_first_attempts(faults.cut_short)
    pull("tool", source=f"{proxy.endpoint}/{bucket.name}/nightly/")
    assert not any("?" in each.target for each in proxy.requests)
    for prefix in ["signed", "anonymous", ".venv"]:
        assert run(tmp_path / prefix / "bin/tool").stdout == "42\n"


def test_a_password_in_the_address_is_sent_and_not_printed(pull, proxy):
    proxy.answer = lambda request: faults.Reply(401)
    result = pull("tool", "--json", source=proxy.endpoint.replace("://", "://me:hunter%402@"), status=1)
    assert "hunter" not in result.stdout + result.stderr
    assert proxy.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"me:hunter@2").decode()


def test_the_active_environment_is_the_default_and_installers_get_no_secret(publish, pull, bucket, tmp_path):
    publish(build_wheel(tmp_path / "dist", "native", native=True))
    python = make_venv(tmp_path / "active")
    (tmp_path / "uv").write_text(f'#!/bin/sh\nenv > "{tmp_path}/seen"\nexec "{client("uv")}" "$@"\n')
    (tmp_path / "uv").chmod(0o755)
    secrets = {"ROCKPACK_KEY": "hunter2", "AWS_SECRET_ACCESS_KEY": "hunter2"}
    pull("native", env={"VIRTUAL_ENV": tmp_path / "active", "PATH": f"{tmp_path}:/usr/bin", **secrets})
    assert probe(python, "native") == 7
    assert "hunter2" not in (tmp_path / "seen").read_text()


@pytest.fixture(scope="module")
def shared_matrix(tmp_path_factory, key):
    folder = tmp_path_factory.mktemp("matrix")
    for gpu, version in [("gfx90a", "1.9"), ("gfx90a", "1.10"), ("gfx110X-all", "1.9"), ("gfx942", "2.0")]:
        dist = build_wheel(folder / "dist" / gpu, "same", version=version, extra={f"same/{gpu}.py": b""})
        as_hip(dist, gpu, gpu_folder=gpu)
    run(ROCKPACK, "publish", "dist", "--key", key, "--waive", "gfx90a,gfx110X-all,gfx942=none", cwd=folder)
    return folder / "channel"


@pytest.fixture
def matrix(shared_matrix, tmp_path):
    return shutil.copytree(shared_matrix, tmp_path / "channel")


def test_it_picks_the_newest_version_for_the_gpu(rockpack, pull, chosen, matrix):
    assert chosen("same", "--gpu", "gfx90a") == ["gfx90a/simple/same/same-1.10-py3-none-any.whl"]
    assert chosen("same", "--gpu", "gfx1101") == ["gfx110X-all/simple/same/same-1.9-py3-none-any.whl"]
    rockpack("yank", "same==1.10", "--from", matrix)
    assert chosen("same", "--gpu", "gfx90a:xnack-") == ["gfx90a/simple/same/same-1.9-py3-none-any.whl"]
    errors = pull("same", "--gpu", "gfx1030", status=1).stderr
    assert "no build of same for gfx1030" in errors and "it has 2.0 (wheel, gfx942" in errors
    assert "did you mean same?" in pull("smae", status=1).stderr
    assert "there is no channel" in pull("same", source=matrix / "gfx90a", status=1).stderr


def test_one_build_has_to_cover_every_gpu(pull, chosen, matrix):
    assert chosen("same", "--gpu", "gfx1100,gfx1101") == ["gfx110X-all/simple/same/same-1.9-py3-none-any.whl"]
    assert chosen("same", "--gpu", "gfx94X-dcgpu") == ["gfx942/simple/same/same-2.0-py3-none-any.whl"]
    errors = pull("same", "--gpu", "gfx90a,gfx1100", status=1).stderr
    assert "no build of same for gfx90a and gfx1100" in errors
    assert "1.10 (wheel, gfx90a" in errors and "1.9 (wheel, gfx110X-all" in errors


@pytest.mark.parametrize("installer", ["uv", pytest.param("pip", marks=pytest.mark.full)])
def test_pip_freeze_shows_versions(publish, pull, dist, tmp_path, installer):
    publish(dist)
    pull("tool", "--env", "env", "--installer", installer)
    frozen = run(PYTHON, "-m", "pip", "--python", tmp_path / "env/bin/python", "freeze").stdout
    assert frozen.split() == [f"answer=={NIGHTLY}", f"tool=={NIGHTLY}"]


def test_it_finds_this_machines_gpu(matrix, trust, tmp_path):
    def pull(status):
        with_topology = ["bwrap", "--dev-bind", "/", "/", "--bind", tmp_path / "class", "/sys/class"]
        words = ["pull", "same", "--from", matrix, "--trust", trust, "--dry-run"]
        return run(*with_topology, ROCKPACK, *words, cwd=tmp_path, status=status)

    node = tmp_path / "class/kfd/kfd/topology/nodes/1"
    node.mkdir(parents=True)
    assert "a machine with no GPU" in pull(1).stderr
    (node / "properties").write_text("gfx_target_version 110002\n")
    assert "gfx110X-all/simple/same/same-1.9" in pull(0).stdout
    node.with_name("2").mkdir()
    (node.with_name("2") / "properties").write_text("gfx_target_version 90010\n")
    assert "name those that you will use with --gpu" in pull(1).stderr


@pytest.mark.full
def test_another_gpus_build_replaces_the_same_version(pull, matrix, tmp_path):
    for gpu in ["gfx90a", "gfx110X-all"]:
        pull("same==1.9", "--gpu", gpu)
        assert only(tmp_path, ".venv/lib/*/site-packages/same/gfx*.py").stem == gpu


@pytest.mark.full
def test_a_pulled_gpu_build_dispatches_with_the_hosts_rocm_hidden(rockpack, pull, key, tmp_path):
    gpus = "gfx90a,gfx1030"
    publishing = ["--publish", "channel", "--key", key, "--waive", f"{gpus}=no GPU here"]
    rockpack("build", hip_wheel(), "--gpu", gpus, "--each-gpu", *publishing)
    assert "gfx1030/simple/hip/" in pull("hip", "--gpu", "gfx1030").stdout
    log = tmp_path / "gpu.log"
    assert probe(tmp_path / ".venv/bin/python", "hip", *without_rocm(), *stand_in_gpu("gfx1030", log)) == 0
    assert "dispatch" in log.read_text()


def test_a_conda_package_that_needs_python_asks_for_it(publish, pull, tmp_path):
    publish(build_wheel(tmp_path / "dist", "solo", "--format", "conda"))
    assert "add --with-deps" in pull("solo", status=2).stderr
    assert not (tmp_path / ".venv").exists()


@pytest.mark.full
def test_it_picks_by_python(publish, chosen, tmp_path):
    newer = environment("clients") / "bin/python"
    build_wheel(tmp_path / "dist", "same", native=True, tag="cp311-cp311-linux_x86_64")
    build_wheel(
        tmp_path / "dist",
        "same",
        f"--python={newer}",
        native=True,
        version="2",
        tag="cp312-cp312-linux_x86_64",
    )
    publish("dist")
    assert "same-1.0-cp311" in chosen("same", "--python", PYTHON)[0]
    assert "same-2-cp312" in chosen("same", "--python", newer, "--env", "new")[0]


@pytest.mark.full
def test_requirements_come_from_the_channel_or_are_named(publish, pull, chosen, tmp_path):
    needs = "Requires-Dist: base<2\nRequires-Dist: outside\nRequires-Dist: docs; extra == 'docs'\n"
    build_wheel(tmp_path / "dist", "top", metadata=needs)
    for version in ["1.0", "2.0"]:
        build_wheel(tmp_path / "dist", "base", version=version)
    publish("dist")
    assert [path.split("/")[-1][:8] for path in chosen("top")] == ["base-1.0", "top-1.0-"]
    assert "from outside the channel: outside (" in pull("top").stderr
    python = tmp_path / ".venv/bin/python"
    run(python, "-c", "import top, base")
    run(python, "-c", "import outside", status=1)
    elsewhere = build_wheel(tmp_path / "elsewhere", "outside")
    pull("top", "--with-deps", env={"UV_FIND_LINKS": elsewhere, "UV_OFFLINE": "1"})
    run(python, "-c", "import outside")

    bundle_of(only(tmp_path / "channel", "simple/base/base-1.0*.whl")).unlink()
    assert "is not signed" in pull("top", status=3).stderr


@pytest.mark.full
def test_extras_bring_their_packages(publish, chosen, tmp_path):
    needs = {
        "top": ["middle[fast]; extra == 'devel'", "unwanted; extra == 'docs'"],
        "middle": ["bottom; extra == 'fast'", "top[devel]; extra == 'fast'"],
        "bottom": [],
        "unwanted": [],
    }
    for name, lines in needs.items():
        build_wheel(tmp_path / "dist", name, metadata="".join(f"Requires-Dist: {line}\n" for line in lines))
    publish(tmp_path / "dist")
    assert len(chosen("top")) == 1
    assert {path.split("/")[1] for path in chosen("top[devel]")} == {"top", "middle", "bottom"}


def test_with_deps_installs_what_an_extra_needs(publish, pull, tmp_path):
    publish(build_wheel(tmp_path / "dist", "top", metadata="Requires-Dist: outside>=1; extra == 'all'\n"))
    elsewhere = build_wheel(tmp_path / "elsewhere", "outside")
    pull("top[all]", "--with-deps", env={"UV_FIND_LINKS": elsewhere, "UV_OFFLINE": "1"})
    run(tmp_path / ".venv/bin/python", "-c", "import top, outside")


def test_an_extra_that_the_release_lacks_is_named(publish, pull, tmp_path):
    publish(build_wheel(tmp_path / "dist", "top", metadata="Requires-Dist: outside; extra == 'a_b'\n"))
    assert "warning" not in pull("top[a-b]", "--dry-run").stderr
    assert "has nothing for the extra device-gfx906" in pull("top[device-gfx906]", "--dry-run").stderr


def test_with_deps_asks_condas_own_channels(publish, pull, older, dist, tmp_path):
    amend(dist, "answer", requirements=["tool 7.9.* 0", "__glibc >=2.5"])
    for record in dist.glob("manifest/*tool*"):
        record.unlink()
    publish(dist)
    assert "outside the channel: tool 7.9.* 0 (" in pull("answer", "--format", "conda").stderr
    elsewhere = {
        "CONDA_CHANNELS": older / "conda",
        "CONDA_PKGS_DIRS": tmp_path / "cache",
        "MAMBA_NO_RC": "true",
    }
    pull("answer", "--with-deps", env=elsewhere)
    assert sorted(path.name[:10] for path in tmp_path.glob(".venv/conda-meta/*.json")) == [
        "answer-7.1",
        "tool-7.9.0",
    ]


def test_into_drops_binaries_in_a_checkout_and_keeps_its_sources(publish, pull, tmp_path):
    publish(build_wheel(tmp_path / "dist", "native", native=True, extra={"native/generated.py": b""}))
    package = tmp_path / "checkout/native"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("from ._core import probe  # edited\n")
    (package / "_core.abi3.so").write_text("stale")
    pull("native", "--into", "checkout")
    assert "edited" in (package / "__init__.py").read_text()
    assert set(folder_files(package.parent)) == {
        f"native/{n}" for n in ["__init__.py", "_core.abi3.so", "generated.py"]
    }
    assert run(PYTHON, "-c", "import native; print(native.probe())", cwd=package.parent).stdout == "7\n"

    assert "takes a folder" in pull("native", "--into", package / "__init__.py", status=2).stderr
    (tmp_path / "linked").mkdir()
    (tmp_path / "linked/native").symlink_to(package)
    assert "would lie outside" in pull("native", "--into", "linked", status=1).stderr


def test_into_replaces_what_it_put_there_and_none_of_the_users_work(publish, pull, tmp_path):
    names = ["table.npy", "edited.npy", "untouched.npy", "generated.py", "linked.npy"]
    package = tmp_path / "checkout/app"
    package.mkdir(parents=True)
    (package / "table.npy").write_bytes(b"a day of\0work")
    (tmp_path / "checkout/notes").write_bytes(b"more\0work")
    (package / "linked.npy").symlink_to("../notes")
    (package / "_core.abi3.so").symlink_to("../notes")

    def release(version):
        files = {
            f"app/{name}": f"{version} {'' if name.endswith('.py') else chr(0)}".encode() for name in names
        }
        publish(build_wheel(tmp_path / version, "app", native=True, version=version, extra=files))

    release("1.0")
    before = folder_files(package.parent)
    assert "app/_core.abi3.so" in pull("app", "--into", "checkout", status=1).stderr
    assert folder_files(package.parent) == before
    (package / "_core.abi3.so").unlink()
    (package / "_core.abi3.so").symlink_to("../build/gone.so")
    assert "app/table.npy" in pull("app", "--into", "checkout").stderr
    assert not (package / "_core.abi3.so").is_symlink() and not (tmp_path / "checkout/build").exists()

    (package / "edited.npy").write_bytes(b"mine\0")
    release("2.0")
    pull("app", "--into", "checkout")
    found = [(package / name).read_bytes() for name in names]
    assert found == [b"a day of\0work", b"mine\0", b"2.0 \0", b"2.0 ", b"more\0work"]


def test_into_keeps_the_users_data_for_a_gpu(rockpack, publish, pull, tmp_path):
    tuning = "pkg/TensileLibrary_gfx90a.yaml"
    wheel = write_wheel(tmp_path, "pkg", kernel_module(), {tuning: b"[]"})
    rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a", "--runtime", "system", "--verify", "load")
    assert tuning in zipfile.ZipFile(only(tmp_path, "dist/pkg_device_gfx90a*.whl")).namelist()
    publish("dist", "--waive", "gfx90a=no runner")
    code = "pkg_device_gfx90a.libs/lib/pkg-device-gfx90a.gpucode"
    write_files(tmp_path / "checkout", {tuning: "a day of tuning", code: "stale"})
    assert tuning in pull("pkg", "--gpu", "gfx90a", "--into", "checkout").stderr
    files = folder_files(tmp_path / "checkout")
    assert files[tuning] == b"a day of tuning" and files[code] != b"stale"
    write_files(tmp_path / "checkout", {code: "from a local build"})
    pull("pkg", "--gpu", "gfx90a", "--into", "checkout")
    assert folder_files(tmp_path / "checkout") == files


def test_into_replaces_a_kpack_archive_that_a_local_build_has_changed(rockpack, publish, pull, tmp_path):
    archive = kpack_archive("gfx90a")
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/a.kpack": archive}, tag="py3-none-linux_x86_64")
    rockpack("build", wheel, "--gpu", "gfx90a", "--verify", "load")
    publish("dist", "--waive", "gfx90a=no runner")
    write_files(tmp_path / "checkout", {"pkg/a.kpack": "from a local build"})
    pull("pkg", "--gpu", "gfx90a", "--into", "checkout")
    assert folder_files(tmp_path / "checkout")["pkg/a.kpack"] == archive


def test_into_says_if_a_symlink_parts_the_libraries(publish, pull, tmp_path):
    publish(build_split(tmp_path), "--waive", ",".join(GPUS) + "=no runner")
    (tmp_path / "checkout/src/pkg").mkdir(parents=True)
    (tmp_path / "checkout/pkg").symlink_to("src/pkg")
    said = pull("pkg", "--gpu", "gfx90a", "--into", "checkout").stderr
    assert f"give --into {tmp_path}/checkout/src" in said
    assert "warning" not in pull("pkg", "--gpu", "gfx90a", "--into", "checkout/src").stderr
    run(PYTHON, "-c", "import pkg", cwd=tmp_path / "checkout")


def test_into_puts_no_symlink_in_the_place_of_the_users_file(rockpack, publish, pull, tmp_path):
    (tmp_path / "prefix/share").mkdir(parents=True)
    (tmp_path / "prefix/share/default.cfg").write_text("default")
    (tmp_path / "prefix/share/settings.cfg").symlink_to("default.cfg")
    write_config(tmp_path, {"name": "app", "files": {"prefix/": "."}}, formats=["conda"])
    rockpack("build", "--verify", "load")
    publish("dist")
    (tmp_path / "checkout/share").mkdir(parents=True)
    (tmp_path / "checkout/share/settings.cfg").write_text("mine")
    assert "share/settings.cfg" in pull("app", "--into", "checkout").stderr
    assert (tmp_path / "checkout/share/settings.cfg").read_text() == "mine"


def test_into_keeps_the_shape_of_a_prefix(publish, pull, dist, tmp_path):
    publish(dist)
    pull("tool", "--into", "checkout", "--format", "conda")
    assert run(*without_rocm(), tmp_path / "checkout/bin/tool").stdout == "42\n"


def change_bytes(wheel, older):
    wheel.write_bytes(wheel.read_bytes()[:-1] + b"x")


def lengthen(wheel, older):
    wheel.write_bytes(wheel.read_bytes() * 2)


def remove_signature(wheel, older):
    bundle_of(wheel).unlink()


def edit_statement(wheel, older):
    bundle = json.loads(bundle_of(wheel).read_text())
    payload = base64.b64decode(bundle["dsseEnvelope"]["payload"])
    bundle["dsseEnvelope"]["payload"] = base64.b64encode(payload + b" ").decode()
    bundle_of(wheel).write_text(json.dumps(bundle))


def swap_in_an_older_signed_build(wheel, older):
    shutil.copy(older, wheel)
    shutil.copy(bundle_of(older), bundle_of(wheel))


@pytest.mark.parametrize("name", ["tool", "answer"])
@pytest.mark.parametrize(
    "damage", [change_bytes, lengthen, remove_signature, edit_statement, swap_in_an_older_signed_build]
)
def test_a_bad_package_or_dependency_installs_nothing(publish, pull, dist, older, tmp_path, damage, name):
    publish(older)
    publish(dist)
    folder = tmp_path / "channel/simple" / name
    damage(only(folder, "*-7.12*.whl"), only(folder, "*-7.9*.whl"))
    pull("tool", "--env", "env", status=3)
    pull("tool", "--into", "env", status=3)
    assert not (tmp_path / "env").exists()


def test_another_keys_signature_installs_nothing(rockpack, pull, dist, tmp_path):
    rockpack("keygen", "other")
    rockpack("publish", dist, "--key", "other.key")
    assert "no valid signature from a trusted key" in pull("tool", status=3).stderr
    assert not (tmp_path / ".venv").exists()
    pull("tool", "--trust", "other.pub")
    assert "--trust" in rockpack("pull", "tool", "--from", "channel", status=2).stderr


@pytest.mark.parametrize(
    "lie",
    [
        {"version": "9.0"},
        {"gpus": ["gfx942"]},
        {"name": "other"},
        {"path": "../x"},
        {"needs": {"requirements": ["other"]}},
    ],
)
def test_the_catalog_is_not_trusted(pull, matrix, lie):
    page = json.loads((matrix / "catalog/same.json").read_text())
    listing = next(each for each in page["files"] if each["gpus"] == ["gfx90a"]) | lie
    name = listing["name"]
    (matrix / f"catalog/{name}.json").write_text(json.dumps(page | {"files": [listing]}))
    (matrix / "catalog.json").write_text(
        json.dumps({"kind": "rockpack-catalog", "schema": 1, "names": [name]})
    )
    pull(name, "--gpu", listing["gpus"][0], status=3)


def test_a_dependency_must_suit_the_gpu_and_not_be_yanked(rockpack, publish, pull, dist):
    as_hip(dist, "gfx90a", name="answer")
    publish(dist, "--waive", "gfx90a=none here")
    assert "needs answer, which is for other GPUs" in pull("tool", "--gpu", "gfx942", status=1).stderr
    rockpack("yank", f"answer=={NIGHTLY}", "--from", "channel")
    assert "which was yanked" in pull("tool", "--gpu", "gfx90a", status=1).stderr


def test_a_folder_that_is_no_environment_is_left_alone(publish, pull, dist):
    publish(dist)
    assert "neither a Python nor a conda environment" in pull("tool", "--env", dist, status=2).stderr
    assert "no conda package" in pull("tool", "--format", "conda", "--installer", "pip", status=2).stderr
    assert "does not go with --env" in pull("tool", "--into", "a", "--env", "b", status=2).stderr
