"""Keys as they come out of a CI system's form, a YAML file or a chat."""

import textwrap

import pytest

from kit.programs import run

PASTED = {
    "after a space": lambda pem: " " + pem,
    "indented": lambda pem: textwrap.indent(pem, "    "),
    "on one line": lambda pem: pem.replace("\n", " "),
    "with escaped line ends": lambda pem: pem.replace("\n", "\\n"),
    "in quotes": lambda pem: f'"{pem.strip()}"\n',
    "with a byte order mark": lambda pem: "\ufeff" + pem,
}


@pytest.mark.parametrize("form", PASTED)
def test_both_halves_of_a_key(rockpack, dist, key, trust, tmp_path, form):
    rockpack("publish", dist, env={"ROCKPACK_KEY": PASTED[form](key.read_text())})
    (tmp_path / "pasted.pub").write_text(PASTED[form](trust.read_text()))
    rockpack("verify", dist, "--level", "static", "--trust", "pasted.pub")


def test_each_key_of_a_file_is_trusted_and_a_damaged_one_is_named(rockpack, publish, dist, trust, tmp_path):
    def pull(*keys, status=0):
        (tmp_path / "all.pub").write_text("# next key\n".join(keys))
        return rockpack("pull", "tool", "--from", "channel", "--trust", "all.pub", "--dry-run", status=status)

    publish(dist)
    rockpack("keygen", "old", "--type", "ed25519")
    old, new = (tmp_path / "old.pub").read_text(), trust.read_text()
    pull(old, new)
    pull(new, old)
    pull(old, old, status=3)
    assert "key 2 of all.pub" in pull(new, old[:60], status=2).stderr


@pytest.mark.parametrize(("made", "opened"), [("sesame", "sesame\n"), ("sesame\r\n", "sesame")])
def test_a_passphrase_with_a_line_end(rockpack, dist, made, opened):
    rockpack("keygen", "mine", env={"ROCKPACK_KEY_PASSPHRASE": made})
    rockpack("publish", dist, "--key", "mine.key", env={"ROCKPACK_KEY_PASSPHRASE": opened})


def test_a_key_that_was_encrypted_with_the_line_end_still_opens(rockpack, dist, key, tmp_path):
    run("openssl", "pkey", "-in", key, "-aes256", "-passout", "pass:sesame\n", "-out", tmp_path / "mine.key")
    rockpack("publish", dist, "--key", "mine.key", env={"ROCKPACK_KEY_PASSPHRASE": "sesame\n"})


def test_a_key_that_is_cut_short_is_named_and_not_quoted(rockpack, dist, key):
    errors = rockpack("publish", dist, env={"ROCKPACK_KEY": key.read_text()[:100]}, status=2).stderr
    assert "cut short" in errors and key.read_text().splitlines()[1] not in errors
