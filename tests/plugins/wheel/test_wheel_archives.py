"""verify beside uv, which unpacks a wheel as it downloads it, on unusual zip files."""

import io
import struct
import zipfile

import pytest

from kit.clients import client, make_venv, pip_install
from kit.programs import only, run
from kit.verifying import plain_wheel, verify
from kit.web import serving

END_SIZE = 22


class Pipe(io.BytesIO):
    """A zip that is written to this gets data descriptors."""

    def seek(self, *_):
        raise OSError


def rewritten(data, output=None, before=None, each=None, after=None):
    output = output or io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as original, zipfile.ZipFile(output, "w") as archive:
        if before:
            before(archive)
        for entry in original.infolist():
            content = original.read(entry)
            if each:
                each(entry)
            archive.writestr(entry, content)
        if after:
            after(archive)
    return output.getvalue()


def add_unlisted(archive):
    archive.writestr("pure/unlisted.py", "")
    archive.filelist.pop()


def add_stray_bytes(archive):
    archive.start_dir += archive.fp.write(b"stray bytes")


def with_number(data, offset, form, *values):
    changed = bytearray(data)
    struct.pack_into(form, changed, offset, *values)
    return bytes(changed)


def second_header(data):
    return zipfile.ZipFile(io.BytesIO(data)).infolist()[1].header_offset


ACCEPTED = {
    "plain": lambda data: data,
    "descriptors": lambda data: rewritten(data, Pipe()),
    "folders": lambda data: rewritten(data, before=lambda archive: archive.mkdir("pure")),
    "comment": lambda data: rewritten(data, after=lambda archive: setattr(archive, "comment", b"text")),
    "padding": lambda data: data + bytes(100),
}
REFUSED = {
    "bytes follow the end": lambda data: data + b"stray bytes",
    "bytes come before": lambda data: rewritten(data, before=add_stray_bytes),
    "does not list follow pure-1.0": lambda data: rewritten(data, after=add_unlisted),
    "bytes that the directory": lambda data: rewritten(data, after=add_stray_bytes),
    "disagrees with the directory": lambda data: with_number(data, second_header(data) + 14, "<I", 1),
    "header of pure/selftest.py": lambda data: with_number(data, second_header(data) + 22, "<I", 1),
    "members and claims 2": lambda data: with_number(data, len(data) - END_SIZE + 8, "<HH", 2, 2),
}


@pytest.mark.parametrize("form", [*ACCEPTED, *REFUSED])
def test_verify_and_uv_agree(tmp_path, form):
    wheel = plain_wheel(tmp_path / "served")
    wheel.write_bytes((ACCEPTED | REFUSED)[form](wheel.read_bytes()))
    install = [
        client("uv"),
        "pip",
        "install",
        "--no-cache",
        "--no-index",
        "--python",
        make_venv(tmp_path / "venv"),
    ]
    with serving(wheel.parent) as address:
        run(
            *install,
            f"{address}/{wheel.name}",
            env={"no_proxy": "*"},
            status=0 if form in ACCEPTED else (1, 2),
        )
    report = verify(wheel, "--level", "static", status=0 if form in ACCEPTED else 3)
    assert form in ACCEPTED or form in report.stderr


def test_a_symlink_is_refused_since_it_installs_as_text(tmp_path):
    def make_link(entry):
        if entry.filename == "pure/selftest.py":
            entry.external_attr = 0o120777 << 16

    wheel = plain_wheel(tmp_path)
    wheel.write_bytes(rewritten(wheel.read_bytes(), each=make_link))
    pip_install(tmp_path / "venv", wheel)
    assert not only(tmp_path, "venv/lib/*/site-packages/pure/selftest.py").is_symlink()
    assert "pure/selftest.py is a symlink" in verify(wheel, "--level", "static", status=3).stderr
