"""--split-debug and --strip, as gdb, binutils and HIP see the result."""

import json
import random
import re
import shutil

import pytest

from kit.clients import client, pip_install, uv_install
from kit.device_code import MAGIC, bundle_of, compressed, decompressed, kpack_archive, payloads_of
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.projects import record_of
from kit.releases import release_of
from kit.sandbox import probe
from kit.splitting import errors_on
from kit.web import serving
from kit.wheels import KERNEL, compile_module, compile_program, library, unzip, write_wheel

GPUS = ["gfx90a", "gfx1030"]
PROGRAM = '#include <cstdio>\nint seven() {\n  return 7;\n}\nint main() { printf("%d\\n", seven()); }\n'
LOAD = ("--verify", "load", "--python", PYTHON)


def sections_of(path):
    result = run("readelf", "--sections", "--wide", path)
    assert result.stderr == ""
    return re.findall(r"^ +\[ *\d+\] (\.\S+)", result.stdout, re.MULTILINE)


def has_debug(path):
    return any(name.startswith(".debug_") for name in sections_of(path))


def debug_ids(folder):
    return {path.parent.name for path in folder.glob("debuginfod/buildid/*/debuginfo")}


def cpu_wheel(folder, version="1.0", value=7, flags=()):
    program = compile_program(folder / "tool", PROGRAM, "-g", *flags).read_bytes()
    module = compile_module(folder, "", str(value), "-g", *flags)
    return write_wheel(folder, "app", module, {f"app-{version}.data/scripts/tool": program}, version)


@pytest.fixture(scope="module")
def hip_module(tmp_path_factory):
    return compile_module(tmp_path_factory.mktemp("hip"), KERNEL, "launch()", "-g", gpus=GPUS)


@pytest.fixture(scope="module")
def code(hip_module):
    return payloads_of(hip_module, hip_module.index(MAGIC))["gfx90a"]


def dwarf_of_kernel(stripped, folder, work):
    """Follows the manual, from a stripped code object to its debug file."""
    (work / "kernel.co").write_bytes(stripped)
    assert not has_debug(work / "kernel.co")
    (name,) = re.findall(
        r"\b[0-9a-f]{40}\b", run("readelf", "-p", ".gnu_debuglink", work / "kernel.co").stdout
    )
    return run("llvm-dwarfdump-19", folder / f"debuginfod/buildid/{name}/debuginfo").stdout


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]])
@pytest.mark.parametrize("more", [[], ["--strip"]])
def test_gdb_finds_source_lines_through_the_front_pages_line(rockpack, tmp_path, flags, more):
    rockpack("keygen", "key")
    rockpack("build", cpu_wheel(tmp_path / "in", flags=flags), "--split-debug", *more, *LOAD)
    rockpack("publish", "dist", "--to", "channel", "--key", "key.key")
    assert (
        f"export DEBUGINFOD_URLS=file://{tmp_path}/channel/debuginfod"
        in (tmp_path / "channel/index.html").read_text()
    )
    for folder in ["in", "dist"]:
        shutil.rmtree(tmp_path / folder)
    with serving(tmp_path / "channel") as url:
        python = pip_install(tmp_path / "env", "--index-url", f"{url}/simple", "app")
        assert probe(python, "app") == 7
        assert run(python.with_name("tool")).stdout == "7\n"
        module = only(tmp_path, "env/lib/*/site-packages/app/_core*.so")
        env = {"DEBUGINFOD_URLS": f"{url}/debuginfod", "DEBUGINFOD_CACHE_PATH": tmp_path / "fetched"}
        for file, function in [(python.with_name("tool"), "seven"), (module, "PyInit__core")]:
            assert not has_debug(file)
            assert (".symtab" in sections_of(file)) == (more == [])
            gdb = [
                "gdb",
                "-nx",
                "-batch",
                "-iex",
                "set debuginfod enabled on",
                "-ex",
                f"info line {function}",
            ]
            assert re.search(r'Line \d+ of ".*source\.cc"', run(*gdb, file, env=env).stdout)


@pytest.mark.parametrize("kind", ["patchelf", "static", "trailer", "aarch64", "compressed"])
def test_programs_of_other_shapes_shrink_and_run_with_no_strip_on_path(rockpack, tmp_path, kind):
    source = "#include <map>\n#include <string>\nstd::map<std::string, int> names;\n" + PROGRAM
    flags = {"static": ["-static"], "compressed": ["-gz"]}.get(kind, [])
    program, launcher = compile_program(tmp_path / "in/tool", source, "-g", *flags), []
    if kind == "patchelf":
        run(client("patchelf"), "--set-rpath", "$ORIGIN/" + "x" * 300, program)
    elif kind == "trailer":
        program.write_bytes(program.read_bytes() + b"an archive")
    elif kind == "aarch64":
        run("aarch64-linux-gnu-g++", "-g", "-static", "-xc++", "-", "-o", program, stdin=source)
        launcher = ["qemu-aarch64"]
    tag = "py3-none-linux_" + ("aarch64" if launcher else "x86_64")
    wheel = write_wheel(tmp_path / "in", "app", None, {"app/tool": program.read_bytes()}, tag=tag)
    rockpack("repair", "--strip", wheel, env={"PATH": tmp_path / "nothing"})
    stripped = unzip(only(tmp_path, "wheelhouse/*.whl"), tmp_path / "out") / "app/tool"
    stripped.chmod(0o755)
    assert run(*launcher, stripped).stdout == "7\n"
    if kind == "trailer":
        assert stripped.read_bytes() == program.read_bytes()
    else:
        assert not has_debug(stripped) and ".symtab" not in sections_of(stripped)
        assert stripped.stat().st_size < program.stat().st_size - 10_000


@pytest.mark.parametrize("flags", [[], ["--gpu", "gfx90a"], ["--gpu", ",".join(GPUS), "--split-gpus"]])
def test_a_librarys_kernels_lose_their_dwarf_and_still_launch(rockpack, tmp_path, hip_module, flags):
    wheel = write_wheel(tmp_path, "pkg", hip_module)
    rockpack("build", wheel, *flags, "--split-debug", "--runtime", "system", "--python", PYTHON)
    name = "pkg[device-gfx90a]" if "--split-gpus" in flags else "pkg"
    python = uv_install(tmp_path / "env", "--find-links", tmp_path / "dist", name)
    assert errors_on(python, "gfx90a") == [0]
    holder = only(
        tmp_path / "env", "**/*.gpucode" if "--split-gpus" in flags else "**/_core*.so"
    ).read_bytes()
    stripped = payloads_of(holder, holder.index(MAGIC))["gfx90a"]
    assert 'DW_AT_name\t("scale")' in dwarf_of_kernel(stripped, tmp_path / "dist", tmp_path)
    assert len(debug_ids(tmp_path / "dist")) == (2 if flags == ["--gpu", "gfx90a"] else 3)


@pytest.mark.parametrize("form", ["code object", "bundle", "zstd", "zlib", "kpack", "packed kpack"])
def test_each_kind_of_kernel_file_loses_only_its_debug_sections(rockpack, tmp_path, code, form):
    plain = bundle_of({"gfx90a": code})
    name, data = {
        "code object": lambda: ("k.hsaco", code),
        "bundle": lambda: ("k.hsaco", plain),
        "zstd": lambda: ("k.co", compressed(plain, 2, "zstd")),
        "zlib": lambda: ("k.co", compressed(plain, 2, "zlib")),
        "kpack": lambda: ("k.kpack", kpack_archive("gfx90a", codes=[code])),
        "packed kpack": lambda: ("k.kpack", kpack_archive("gfx90a", packed=True, codes=[code])),
    }[form]()
    rockpack(
        "build",
        write_wheel(tmp_path, "app", None, {f"app/{name}": data}),
        "--split-debug",
        "--verify",
        "static",
    )
    stored = (unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out") / "app" / name).read_bytes()
    if form == "packed kpack":
        (tmp_path / "frame.zst").write_bytes(stored[72 : 72 + int.from_bytes(stored[68:72], "little")])
        run("zstd", "-d", tmp_path / "frame.zst")
        stored = (tmp_path / "frame").read_bytes()
    elif form == "kpack":
        stored = stored[64 : int.from_bytes(stored[8:16], "little")]
    elif form != "code object":
        stored = payloads_of(stored if form == "bundle" else decompressed(stored))["gfx90a"]
    assert '("scale")' in dwarf_of_kernel(stored, tmp_path / "dist", tmp_path)

    (tmp_path / "before.co").write_bytes(code)
    before, after = (
        run(
            "llvm-readelf-19",
            "--program-headers",
            "--section-mapping=false",
            "--notes",
            "--symbols",
            tmp_path / name,
        ).stdout
        for name in ["before.co", "kernel.co"]
    )
    assert before == after


def test_the_cache_changes_neither_the_package_nor_the_debug_files(rockpack, tmp_path, code):
    # Only a bundle of some size is cached.
    noise = random.Random(1).randbytes(100_000)
    data = compressed(bundle_of({"gfx90a": code, "amdgcnspirv": noise}), 2, "zstd")
    wheel = write_wheel(tmp_path, "app", None, {"app/k.co": data})
    made = []
    for name, flags in {
        "none": ["--no-cache"],
        "cold": ["--cache-dir", "c"],
        "warm": ["--cache-dir", "c"],
    }.items():
        rockpack("build", wheel, "--split-debug", "--verify", "static", "-o", name, *flags)
        record = record_of(tmp_path / name)
        made.append((record["archive"]["sha256"], record["debug_files"], debug_ids(tmp_path / name)))
    assert made[0] == made[1] == made[2] and len(made[0][2]) == 1
    rockpack("build", wheel, "--verify", "static", "-o", "whole", "--cache-dir", "c")
    assert (unzip(only(tmp_path, "whole/*.whl"), tmp_path / "out") / "app/k.co").read_bytes() == data


def test_a_channel_keeps_each_debug_file_once_and_for_as_long_as_a_release_uses_it(rockpack, tmp_path):
    rockpack("keygen", "key")
    ids = []
    for night in [1, 2]:
        dist = tmp_path / f"dist{night}"
        wheel = cpu_wheel(tmp_path / "in", f"1.0.dev{night}", value=night)
        rockpack("build", wheel, "--split-debug", "--format", "wheel,conda", "-o", dist, *LOAD)
        said = rockpack("publish", dist, "--to", "nightly", "--key", "key.key").stderr
        assert ("sent 2 debug files" if night == 1 else "sent 1 debug file ") in said
        ids.append(debug_ids(dist))
    assert len(ids[0] & ids[1]) == 1 and debug_ids(tmp_path / "nightly") == ids[0] | ids[1]
    signed = release_of(only(tmp_path, "nightly/**/*dev2*.whl.sigstore.json").read_bytes())["record"][
        "debug_files"
    ]
    assert {file["id"] for file in signed} == ids[1]

    trust = ["--key", "key.key", "--trust", "key.pub"]
    rockpack("promote", "app==1.0.dev2", "--from", "nightly", "--to", "stable", "--version", "1.0", *trust)
    assert debug_ids(tmp_path / "stable") == ids[1]
    with serving(tmp_path / "nightly") as address:
        rockpack("promote", "app==1.0.dev2", "--from", address, "--to", "mirror", *trust)
    assert debug_ids(tmp_path / "mirror") == ids[1]
    rockpack("prune", "--from", "nightly", "--keep", "1")
    assert debug_ids(tmp_path / "nightly") == ids[1]


def test_copies_from_one_link_never_cost_it_its_dwarf(rockpack, tmp_path):
    def build(version, files, dist):
        wheel = write_wheel(tmp_path / "in", "app", None, files, version, "py3-none-linux_x86_64")
        return rockpack("build", wheel, "--split-debug", "--strip", "-o", dist, *LOAD).stderr

    def has_dwarf(folder):
        return has_debug(only(tmp_path / folder, "debuginfod/buildid/*/debuginfo"))

    program = compile_program(tmp_path / "tool", PROGRAM, "-g")
    run("strip", "-g", program, "-o", tmp_path / "bare")
    run(client("patchelf"), "--set-rpath", "$ORIGIN/other", program, "--output", tmp_path / "patched")
    first = {"app/a": (tmp_path / "bare").read_bytes(), "app/b": program.read_bytes()}
    assert "have the same build id" in build("1.0.dev1", first, "both")
    assert has_dwarf("both")

    rockpack("keygen", "key")
    for dist in ["both", "second"]:
        build("1.0.dev2", {"app/b": (tmp_path / "patched").read_bytes()}, dist)
    rockpack("publish", "both", "--to", "together", "--key", "key.key")
    build("1.0.dev1", first, "first")
    for dist in ["first", "second"]:
        said = rockpack("publish", dist, "--to", "nightly", "--key", "key.key").stderr
    assert "other bytes were published first" in said
    trust = ["--key", "key.key", "--trust", "key.pub"]
    rockpack("promote", "app==1.0.dev2", "--from", "nightly", "--to", "stable", *trust)
    assert has_dwarf("stable")


@pytest.mark.parametrize("change", [lambda data: data[:-1] + b"?", lambda data: data * 2, lambda _: b""])
def test_promote_leaves_a_debug_file_that_nobody_signed(rockpack, tmp_path, change):
    rockpack("keygen", "key")
    rockpack("build", cpu_wheel(tmp_path / "in", "1.0"), "--split-debug", *LOAD)
    rockpack("publish", "dist", "--to", "nightly", "--key", "key.key")
    changed, kept = sorted(debug_ids(tmp_path / "nightly"))
    file = tmp_path / f"nightly/debuginfod/buildid/{changed}/debuginfo"
    sound = file.read_bytes()
    file.write_bytes(change(sound))
    promote = ["promote", "app==1.0", "--to", "stable", "--key", "key.key", "--trust", "key.pub"]
    with serving(tmp_path / "nightly") as address:
        assert "was left behind" in rockpack(*promote, "--from", address).stderr
    assert debug_ids(tmp_path / "stable") == {kept}
    with serving(tmp_path / "stable") as address:
        for source, to in [(address, "mirror"), ("stable", "copy")]:
            onward = [to if word == "stable" else word for word in promote]
            assert "was left behind" in rockpack(*onward, "--from", source).stderr
            assert debug_ids(tmp_path / to) == {kept}
    file.write_bytes(sound)
    rockpack(*promote, "--from", "nightly")
    assert debug_ids(tmp_path / "stable") == {changed, kept}


def test_split_dwarf_keeps_its_skeleton_beside_it(rockpack, tmp_path):
    program = compile_program(tmp_path / "tool", PROGRAM, "-g", "-gsplit-dwarf").read_bytes()
    files = {"app/tool": program, "app/tool.dwp": b"the rest"}
    rockpack(
        "build",
        write_wheel(tmp_path, "app", None, files, tag="py3-none-linux_x86_64"),
        "--split-debug",
        *LOAD,
    )
    assert has_debug(unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out") / "app/tool")


def test_a_dist_that_has_lost_its_debug_files_is_held_back_and_a_rebuild_leaves_no_old_ones(
    rockpack, tmp_path
):
    rockpack("keygen", "key")
    for value in [1, 2]:
        rockpack("build", cpu_wheel(tmp_path / "in", value=value), "--split-debug", *LOAD)
    assert debug_ids(tmp_path / "dist") == {
        file["id"] for file in record_of(tmp_path / "dist")["debug_files"]
    }
    shutil.rmtree(tmp_path / "dist/debuginfod")
    result = rockpack("publish", "dist", "--to", "channel", "--key", "key.key", status=5)
    assert "debug information of" in result.stdout + result.stderr


def test_inspect_and_max_size_say_what_would_shrink_a_package(rockpack, tmp_path, hip_module):
    def installed_size(*flags):
        shutil.rmtree(tmp_path / "dist", ignore_errors=True)
        rockpack("build", wheel, "--runtime", "system", "--verify", "static", *flags)
        (package,) = json.loads(run(ROCKPACK, "inspect", tmp_path / "dist", "--json").stdout)["packages"]
        return package["installed_size"], {each["kind"]: each["bytes"] for each in package["savings"]}

    wheel = write_wheel(tmp_path, "pkg", hip_module)
    whole, promised = installed_size()
    for kind, flags in {"debug information": ["--split-debug"], "other gpus": ["--gpu", "gfx90a"]}.items():
        size, left = installed_size(*flags)
        assert kind not in left
        assert promised[kind] == pytest.approx(whole - size, rel=0.2, abs=8192)

    inner = library(tmp_path / "lib", "libinner.so", "extern const char table[2000000] = {1};")
    outer = library(
        tmp_path / "lib", "libouter.so", "extern const char table[]; int f() { return *table; }", *inner
    )
    wheel = write_wheel(tmp_path, "app", compile_module(tmp_path, "int f();", "f()", *outer))
    (tmp_path / "rockpack.yaml").write_text(f"packages: [{{wheel: {wheel.name}, max_size: 1 kB}}]")
    said = rockpack("build", "--verify", "static", status=3).stderr
    (line,) = re.findall("could lose .*", said)
    assert re.search(r" 2\.0\d MB for libouter\S+ and what it brings, which only _core.abi3.so needs", line)


def test_best_compression_also_shrinks_compressed_bundles(rockpack, tmp_path, code):
    plain = bundle_of({"gfx90a": code})
    wheel = write_wheel(tmp_path, "app", None, {"app/k.co": (data := compressed(plain, 2, "zstd"))})
    rockpack("build", wheel, "--compression", "best", "--verify", "static")
    stored = (unzip(only(tmp_path, "dist/*.whl"), tmp_path / "out") / "app/k.co").read_bytes()
    assert len(stored) < len(data) and payloads_of(decompressed(stored)) == {"gfx90a": code}
