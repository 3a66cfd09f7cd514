"""Stores what this rockpack writes, for later releases to open. Run it once for each release:

PYTHONPATH=tests python3 tests/compat/store_release.py
"""

import json
import shutil
import tempfile
from pathlib import Path

from kit.programs import ROCKPACK, only, run
from kit.releases import build_nights, build_wheel
from kit.sandbox import EMULATOR, preload_for
from kit.wheels import KERNEL, compile_library, compile_module, compile_program, write_wheel

# The stored key signs nothing but these files, so its passphrase is no secret.
PASSPHRASE = {"ROCKPACK_KEY_PASSPHRASE": "for tests only"}

BUILD = """\
schema: 1
version: 1.0rc1
formats: [wheel, conda]
packages:
  - name: answer
    files: {lib/libanswer.so: lib/libanswer.so}
  - name: tool
    files: {bin/tool: bin/tool}
    runtime: depend
"""
CHANNELS = """\
schema: 1
channels:
  stored: {url: channel, public_url: "https://example.org/stored", accept_emulated: true}
  next: {url: next, accept_emulated: true}
  failed: {url: failed, public_url: "https://example.org/failed", accept_emulated: true}
  split: {url: split, public_url: "https://example.org/split"}
"""


def store_release(work: Path, folder: Path) -> None:
    def rockpack(*words: object, status: int = 0) -> None:
        run(ROCKPACK, *words, cwd=work, env=PASSPHRASE, status=status)

    compile_library(
        work / "lib/libanswer.so", "int answer() { return 42; }", "-s", "-Wl,-soname,libanswer.so"
    )
    source = "int answer();\nint main() { return answer(); }"
    compile_program(work / "bin/tool", source, "-s", f"-L{work}/lib", "-lanswer", "-Wl,-rpath,$ORIGIN/../lib")
    (work / "build.yaml").write_text(BUILD)
    rockpack("build", "build.yaml", "--verify", "load")

    wheel = write_wheel(work, "kernel", compile_module(work, KERNEL, "launch()", "-s", gpus=["gfx90a"]))
    rockpack("build", wheel, "--gpu", "gfx90a", "--runtime", "system", "--verify", "static")
    stand_in = f"env LD_PRELOAD={preload_for('gfx90a', EMULATOR)}"
    rockpack("verify", "dist", "--level", "gpu", "--launcher", f"{stand_in} EMULATE_PROBE=1")

    (work / "rockpack.yaml").write_text(CHANNELS)
    rockpack("keygen", "stored")
    rockpack("publish", "dist", "--to", "stored", "--key", "stored.key")
    rockpack("yank", "kernel==1.0", "--from", "stored", "--reason", "an example")

    # Without its twin, the probe's kernel computes nothing.
    late = shutil.copytree(work / "dist", work / "late")
    publish = ["publish", late, "--to", "failed", "--key", "stored.key"]
    rockpack(*publish)
    rockpack("verify", only(late, "kernel-*.whl"), "--level", "gpu", "--launcher", stand_in, status=3)
    rockpack(*publish, status=5)

    # Logs name this machine's folders, and nothing reads them.
    left_out = shutil.ignore_patterns("*.log", ".rockpack.lock")
    for name in ["dist", "channel", "failed"]:
        shutil.copytree(work / name, folder / name, ignore=left_out)
    for name in ["rockpack.yaml", "stored.key", "stored.pub"]:
        shutil.copy(work / name, folder)


def store_split(work: Path, folder: Path) -> None:
    """A host and its device packages, in a channel that the stored key signed."""
    gpus = ["gfx90a", "gfx1030"]
    wheel = write_wheel(work, "split", compile_module(work, KERNEL, "launch()", "-s", gpus=gpus))
    flags = ["--split-gpus", "--gpu", ",".join(gpus), "--runtime", "system", "--verify", "load"]
    run(ROCKPACK, "build", wheel, *flags, "-o", work / "split")
    publish = ["publish", work / "split", "--key", "stored.key", "--to", "split"]
    run(ROCKPACK, *publish, "--waive", ",".join(gpus) + "=an example", cwd=folder, env=PASSPHRASE)
    for lock in folder.glob("split/**/.rockpack.lock"):
        lock.unlink()


def store_pruned(work: Path, folder: Path) -> None:
    """A channel whose first night is pruned, with the conda shards that this left behind."""
    channels = {"pruned": {"url": "channel", "public_url": "https://example.org/pruned"}}
    place = folder / "pruned"
    place.mkdir()
    (place / "rockpack.yaml").write_text(json.dumps({"schema": 1, "channels": channels}))
    # A folder gets shards only if it has their list already.
    (place / "channel/conda/noarch").mkdir(parents=True)
    (place / "channel/conda/noarch/repodata_shards.msgpack.zst").touch()
    for dist in build_nights(work / "nights", 2):
        run(ROCKPACK, "publish", dist, "--key", folder / "stored.key", cwd=place, env=PASSPHRASE)
    run(ROCKPACK, "prune", "--from", "pruned", "--keep", "1", cwd=place)
    (place / "channel/.rockpack.lock").unlink()


def store_withdrawn(work: Path, folder: Path) -> None:
    """A channel that has kept a policy and an ACL, with a file that is marked and one that is hidden."""
    keys = {"url": "channel", "public_url": "https://example.org/withdrawn", "acl": "public-read"}
    place = folder / "withdrawn"
    place.mkdir()
    config = place / "rockpack.yaml"
    config.write_text(json.dumps({"schema": 1, "channels": {"withdrawn": keys | {"max_growth": "10%"}}}))
    for name, needs in [("base", ""), ("app", "base>=1"), ("tool", "base==1.0; extra == 'all'")]:
        dist = build_wheel(work / name, name, metadata=f"Requires-Dist: {needs}\n" if needs else "")
        run(ROCKPACK, "publish", dist, "--key", folder / "stored.key", cwd=place, env=PASSPHRASE)
    run(ROCKPACK, "yank", "base==1.0", "--from", "withdrawn", "--reason", "an example", cwd=place)
    config.unlink()
    (place / "channel/.rockpack.lock").unlink()


def store_debug(work: Path, folder: Path) -> None:
    """A channel with an archive whose debug information was moved out."""
    flags = ["-g", f"-ffile-prefix-map={work}=.", f"-ffile-prefix-map={Path.cwd()}=."]
    compile_program(work / "bin/tool", "int main() { return 0; }", *flags)
    config = {
        "schema": 1,
        "version": "1.0",
        "packages": [{"name": "tool", "files": {"bin/tool": "bin/tool"}}],
    }
    (work / "rockpack.yaml").write_text(json.dumps(config))
    run(ROCKPACK, "build", "--format", "archive", "--split-debug", cwd=work)
    place = folder / "debug"
    place.mkdir()
    channels = {"debug": {"url": "channel", "public_url": "https://example.org/debug"}}
    (place / "rockpack.yaml").write_text(json.dumps({"schema": 1, "channels": channels}))
    run(ROCKPACK, "publish", work / "dist", "--key", folder / "stored.key", cwd=place, env=PASSPHRASE)
    (place / "channel/.rockpack.lock").unlink()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        version = run(ROCKPACK, "--version").stdout.split()[1]
        stored = Path(__file__).parent / "releases" / version
        store_release(Path(scratch), stored)
        store_split(Path(scratch), stored)
        store_pruned(Path(scratch), stored)
        store_withdrawn(Path(scratch) / "withdrawn", stored)
        store_debug(Path(scratch) / "debug", stored)
