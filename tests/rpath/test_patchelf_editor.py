"""`elf_editor: patchelf`."""

import os

import pytest

from kit.clients import client, pip_install
from kit.programs import dynamic_entries, only
from kit.sandbox import hiding, probe
from kit.wheels import compile_module, library, unzip, write_wheel


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    flags = library(folder / "deps", "libanswer.so.1", "int answer() { return 7; }", "-Wl,-z,execstack")
    wheel = write_wheel(folder, "demo", compile_module(folder, "int answer();", "answer()", *flags))
    (folder / "rockpack.yaml").write_text(
        f"schema: 1\nelf_editor: patchelf\npackages:\n  - wheel: {wheel.name}\n"
    )
    return folder


def build_with(rockpack, project, tmp_path, script, **options):
    """Builds with this shell script as patchelf, or with none."""
    (tmp_path / "bin").mkdir()
    if script:
        (tmp_path / "bin/patchelf").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "bin/patchelf").chmod(0o755)
    path = f"{tmp_path}/bin" + (f":{os.defpath}" if script else "")
    return rockpack("build", project / "rockpack.yaml", "-o", "dist", env={"PATH": path}, **options)


def test_the_real_patchelf_makes_the_edits(rockpack, project, tmp_path):
    build_with(rockpack, project, tmp_path, f'echo "$@" >>{tmp_path}/calls; exec {client("patchelf")} "$@"')
    calls = (tmp_path / "calls").read_text()
    for flag in ("--set-soname", "--replace-needed libanswer.so.1", "--force-rpath", "--clear-execstack"):
        assert flag in calls

    wheel = only(tmp_path / "dist", "*.whl")
    module = unzip(wheel, tmp_path / "unzipped") / "demo/_core.abi3.so"
    assert dynamic_entries(module, "RUNPATH") == []
    assert probe(pip_install(tmp_path / "venv", wheel), "demo", *hiding(project / "deps")) == 7


@pytest.mark.parametrize(
    ("script", "message"),
    [
        (None, "patchelf, which is not on PATH"),
        ("echo patchelf 0.14.3", "too old"),
        ('[ "$1" = --version ] && exec echo patchelf 1.0; echo out of room >&2; exit 1', "out of room"),
    ],
)
def test_a_missing_old_or_failing_patchelf_is_a_clear_error(rockpack, project, tmp_path, script, message):
    assert message in build_with(rockpack, project, tmp_path, script, status=1).stderr
    assert list(tmp_path.glob("dist/*.whl")) == []
