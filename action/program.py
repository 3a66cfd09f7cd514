"""Finds rockpack. Its wheel holds all that it needs, so unzipping is enough: no pip, and no compiler."""

from __future__ import annotations

import hashlib
import shutil
import tempfile
import urllib.request
import zipfile
from pathlib import Path

from inputs import Inputs, StepError


def unpack(wheel: Path, folder: Path) -> Path:
    with zipfile.ZipFile(wheel) as archive:
        for member in archive.infolist():
            path = Path(archive.extract(member, folder))
            # zipfile does not restore modes. A Unix mode is in the upper 16 bits of the attributes.
            if member.external_attr >> 16 & 0o100:
                path.chmod(0o755)
    for program in folder.rglob("bin/rockpack"):
        return program
    raise StepError(f"{wheel} is not rockpack's wheel: it holds no bin/rockpack")


def find_program(inputs: Inputs, scratch: Path) -> Path:
    source, digest = inputs.text("rockpack"), inputs.text("rockpack-sha256").lower()
    if "://" in source:
        if not source.startswith("https://") or not digest:
            raise StepError("to download rockpack, give an https address and rockpack-sha256")
        file = Path(tempfile.mkdtemp(prefix="rockpack-", dir=scratch), "rockpack.whl")
        with urllib.request.urlopen(source, timeout=120) as reply, file.open("wb") as saved:
            shutil.copyfileobj(reply, saved)
    else:
        files = inputs.paths("rockpack") or [shutil.which("rockpack") or ""]
        if len(files) > 1 or not files[0]:
            raise StepError("set the input rockpack to one wheel or program, or put rockpack on PATH")
        file = Path(files[0]).absolute()

    if digest and hashlib.sha256(file.read_bytes()).hexdigest() != digest:
        raise StepError(f"{source or file} does not have the digest that rockpack-sha256 gives")
    if file.suffix != ".whl":
        return file
    return unpack(file, Path(tempfile.mkdtemp(prefix="rockpack-", dir=scratch)))
