"""What an archive holds, as GNU tar and the loader find it when the build's files are gone."""

import random
import shutil

import pytest

from kit.conda import greet_prefix, write_files
from kit.programs import only, run
from kit.projects import errors_in, write_config
from kit.sandbox import stand_in_gpu
from kit.splitting import GPUS, INVALID_DEVICE_FUNCTION
from kit.store import BUILD
from kit.wheels import KERNEL, compile_module, compile_program, library, write_wheel

GREET = {"name": "greet", "files": {"prefix/": "."}}
LIBRARY = {"name": "libgreet", "files": {"prefix/lib/": "lib"}}
PROGRAM = {"name": "greet", "files": {"prefix/bin/": "bin"}, "runtime": "depend"}


def configure(folder, /, *packages, **options):
    write_config(folder, *packages, formats=["archive"], options={"archive": options})


def remove_inputs(folder):
    for name in ["prefix", "outside"]:
        shutil.rmtree(folder / name)


def unpack(folder, *archives):
    folder.mkdir(exist_ok=True)
    for archive in archives:
        assert run("tar", "-xf", archive, "-C", folder).stderr == ""
    return folder


@pytest.mark.parametrize(("compression", "suffix"), [("zstd", "zst"), ("gzip", "gz")])
def test_it_runs_wherever_it_is_unpacked(rockpack, tmp_path, compression, suffix):
    odd = "share/caf\u00e9 " + "n" * 120
    write_files(greet_prefix(tmp_path), {odd: "odd name\n"})
    write_files(tmp_path, {"LICENSE": "mine\n"})
    configure(tmp_path, {**GREET, "license_files": ["LICENSE"]}, compression=compression)
    rockpack("build", "--verify", "load")
    remove_inputs(tmp_path)
    archive = tmp_path / f"dist/greet-1.0-linux-x86_64.tar.{suffix}"
    run(compression, "--test", archive)
    tree = unpack(tmp_path / "first", archive).rename(tmp_path / "somewhere else")
    assert run(tree / "bin/greet").stdout == "7\n"
    assert str((tree / "lib/libgreet.so").readlink()) == "libgreet.so.1"
    assert (tree / odd).read_text() == "odd name\n"
    assert (tree / "share/licenses/greet/LICENSE").read_text() == "mine\n"
    rockpack("verify", shutil.copy(archive, tmp_path), "--level", "load")


def test_a_large_gzip_is_whole_and_the_same_on_any_number_of_threads(rockpack, tmp_path):
    data = random.Random(0).randbytes(5_000_001) + b"a line that repeats\n" * 400_000
    (tmp_path / "data").write_bytes(data)
    configure(tmp_path, {"name": "big", "files": {"data": "share/"}}, compression="gzip")
    for jobs in ["1", "2"]:
        rockpack("build", "--jobs", jobs, "--verify", "static", "-o", jobs)
    one, two = (only(tmp_path / jobs, "*.tar.gz") for jobs in ["1", "2"])
    assert one.read_bytes() == two.read_bytes() and one.stat().st_size < 5_500_000
    assert (unpack(tmp_path / "tree", one) / "share/data").read_bytes() == data


@pytest.mark.parametrize("compression", ["zstd", "gzip"])
def test_damage_that_tar_refuses_does_not_pass(rockpack, tmp_path, compression):
    (tmp_path / "data").write_bytes(random.Random(0).randbytes(3_000_000))
    configure(tmp_path, {"name": "big", "files": {"data": "share/"}}, compression=compression)
    rockpack("build")
    archive = only(tmp_path / "dist", "*.tar.*")
    whole = archive.read_bytes()
    middle = len(whole) // 2
    flipped = whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]
    for damaged in [flipped, whole[:-3], whole[:-1] + bytes([whole[-1] ^ 1])]:
        (tmp_path / archive.name).write_bytes(damaged)
        run("tar", "-tf", tmp_path / archive.name, status=2)
        assert "is corrupt" in rockpack("verify", archive.name, status=(1, 3)).stderr


def test_siblings_unpack_into_one_top_folder(rockpack, tmp_path):
    greet_prefix(tmp_path)
    configure(tmp_path, LIBRARY, PROGRAM, folder="my suite")
    rockpack("build", "--verify", "load")
    remove_inputs(tmp_path)
    tree = only(unpack(tmp_path / "user", *tmp_path.glob("dist/*.tar.zst")), "*")
    assert tree.name == "my suite" and run(tree / "bin/greet").stdout == "7\n"


def test_siblings_with_different_top_folders_are_refused(rockpack, tmp_path):
    greet_prefix(tmp_path)
    configure(tmp_path, LIBRARY, {**PROGRAM, "options": {"archive": {"folder": "other"}}})
    assert errors_in(rockpack("build", status=1).stderr) == [
        "greet needs libgreet, whose archive would unpack into another folder"
    ]


@pytest.mark.parametrize("folder", ["..", "a/b", "a\nName: b"])
def test_the_top_folder_is_one_name(rockpack, tmp_path, folder):
    write_files(tmp_path, {"prefix/share/text": ""})
    configure(tmp_path, GREET, folder=folder)
    assert "option `folder` cannot be" in rockpack("build", status=1).stderr


def test_pkg_config_finds_the_tree_and_a_script_that_cannot_is_refused(rockpack, tmp_path):
    prefix = greet_prefix(tmp_path)
    text = f"prefix={prefix}\nName: greet\nDescription: d\nVersion: 1\nLibs: -L${{prefix}}/lib -lgreet\n"
    write_files(prefix, {"lib/pkgconfig/greet.pc": text, "bin/hello": f"#!/bin/sh\n{prefix}/bin/greet\n"})
    configure(tmp_path, GREET)
    assert "the folder that it was built in" in rockpack("build", status=3).stderr
    (prefix / "bin/hello").unlink()
    rockpack("build")
    remove_inputs(tmp_path)
    tree = unpack(tmp_path / "tree", only(tmp_path / "dist", "*.tar.zst"))
    flags = run("pkg-config", "--libs", "greet", env={"PKG_CONFIG_PATH": tree / "lib/pkgconfig"}).stdout
    source = "int greet(); int main() { return greet(); }"
    run(compile_program(tmp_path / "user", source, *flags.split(), f"-Wl,-rpath,{tree}/lib"), status=7)


def test_an_unpacked_archive_can_be_packaged_again(rockpack, tmp_path):
    greet_prefix(tmp_path)
    configure(tmp_path, GREET)
    rockpack("build")
    remove_inputs(tmp_path)
    unpack(tmp_path / "prefix", only(tmp_path / "dist", "*.tar.zst"))
    for name in ["greet", "wrapper"]:
        configure(tmp_path, {**GREET, "name": name, "version": "2.0"})
        rockpack("build", "-o", name, "--verify", "load")
        lone = shutil.copy(only(tmp_path / name, "*.tar.zst"), tmp_path / "lone.tar.zst")
        assert f"{name} 2.0" in rockpack("inspect", lone).stdout


def test_a_wheels_commands_run_with_its_modules_on_the_path(rockpack, tmp_path):
    extra = {
        "pkg/cli.py": b"import pkg\ndef main(): print(pkg.probe())\n",
        "pkg-1.0.dist-info/entry_points.txt": b"[console_scripts]\nentry = pkg.cli:main\n",
        "pkg-1.0.data/scripts/script": b"#!python\nimport pkg.cli\npkg.cli.main()\n",
    }
    seven = library(tmp_path / "outside", "libseven.so.1", "int seven() { return 7; }")
    wheel = write_wheel(tmp_path, "pkg", compile_module(tmp_path, "int seven();", "seven()", *seven), extra)
    rockpack("build", wheel, "--format", "archive", "--verify", "load")
    shutil.rmtree(tmp_path / "outside")
    tree = unpack(tmp_path / "tree", tmp_path / "dist/pkg-1.0-cp311-abi3-linux-x86_64.tar.zst")
    variables = {"PYTHONPATH": tree / "lib/python3/site-packages", "PATH": "/usr/bin"}
    assert [run(tree / "bin" / name, env=variables).stdout for name in ["entry", "script"]] == ["7\n"] * 2


def test_a_prefixs_modules_are_imported(rockpack, tmp_path):
    write_files(tmp_path, {"prefix/lib/python3/dist-packages/faulty/__init__.py": "1 / 0"})
    configure(tmp_path, GREET)
    assert "ZeroDivisionError" in rockpack("build", "--verify", "load", status=3).stderr


def test_a_library_that_only_an_installer_brings_is_refused(rockpack, tmp_path):
    run("/usr/bin/python3", "-m", "venv", "--without-pip", tmp_path / "env")
    site = only(tmp_path / "env", "lib/python3*/site-packages")
    seven = library(site / "other", "libseven.so.1", "int seven() { return 7; }")
    metadata = {"METADATA": "Name: other\nVersion: 1.0\n", "RECORD": "other/libseven.so.1,,\n"}
    write_files(site / "other-1.0.dist-info", metadata)
    module = compile_module(tmp_path, "int seven();", "seven()", *seven)
    wheel = write_wheel(tmp_path, "pkg", module, metadata="Requires-Dist: other\n")
    said = rockpack("build", wheel, "--format", "archive", "--python", "env/bin/python", status=1).stderr
    assert "would need libseven.so.1 from other" in said


def test_a_gpus_archive_unpacks_over_the_hosts(rockpack, tmp_path):
    source = KERNEL + "\nint main() { return launch(); }"
    compile_program(tmp_path / "prefix/bin/greet", source, gpus=GPUS[:2])
    configure(tmp_path, GREET, folder="top")
    split = ["--split-gpus", "--gpu", ",".join(GPUS[:2]), "--runtime", "system"]
    rockpack("build", *split, "--verify", "dispatch")
    shutil.rmtree(tmp_path / "prefix")
    host, device = (only(tmp_path / "dist", name) for name in ["greet-1.0-*", f"greet-device-{GPUS[0]}-*"])
    listed = [set(run("tar", "-tf", archive).stdout.splitlines()) for archive in [host, device]]
    assert not listed[0] & listed[1]
    program = unpack(tmp_path / "tree", host, device) / "top/bin/greet"
    log = tmp_path / "log"
    run(*stand_in_gpu(GPUS[0], log), program)
    assert "dispatch " in log.read_text()
    said = run(*stand_in_gpu(GPUS[1], log), program, status=INVALID_DEVICE_FUNCTION).stderr
    assert f"greet-device-{GPUS[1]}" in said


def test_a_tar_with_no_label_is_named_as_such(rockpack, tmp_path):
    run("tar", "-czf", "other.tar.gz", "share", cwd=write_files(tmp_path, {"share/text": ""}))
    assert "has no label" in rockpack("inspect", "other.tar.gz", status=1).stderr


def test_a_plugin_keeps_the_suffix_that_it_shares(rockpack, tmp_path):
    greet_prefix(tmp_path)
    write_config(tmp_path, GREET, plugins=[BUILD / "plugins/tarball.so"])
    for name in ["tarball", "archive"]:
        rockpack("build", "--format", name, "-o", name)
        assert "greet 1.0" in rockpack("inspect", only(tmp_path / name, "*.tar.zst")).stdout
    rockpack("verify", shutil.copy(only(tmp_path / "tarball", "*.tar.zst"), tmp_path), "--level", "load")
