"""What --split-gpus writes, as installers and the real HIP over the stand-in GPU find it."""

import itertools
import json
import zipfile

import pytest

from kit.cases import USES_BOTH
from kit.clients import client, environment, micromamba, micromamba_install, pip_install, uv_install
from kit.device_code import (
    MAGIC,
    bundle,
    bundle_of,
    code_object,
    compressed,
    fat_library,
    kpack_archive,
    kpack_library,
    payloads_of,
    registering_library,
    tensile_index,
)
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.projects import errors_in, plans, write_config
from kit.sandbox import stand_in_gpu, without_rocm
from kit.splitting import (
    GPUS,
    INVALID_DEVICE_FUNCTION,
    ON_EACH_DEVICE,
    SPLIT,
    build_split,
    errors_on,
    kernel_wheel,
    launch,
)
from kit.store import BUILD, SOURCE
from kit.wheels import (
    KERNEL,
    compile_library,
    compile_module,
    compile_program,
    library,
    names_in,
    unzip,
    write_wheel,
)

STATIC = ("--runtime", "system", "--verify", "static")


@pytest.fixture(scope="module")
def dist(tmp_path_factory):
    return build_split(tmp_path_factory.mktemp("split"), *SPLIT, "--format", "wheel,conda")


def metadata_of(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return archive.read(next(name for name in archive.namelist() if name.endswith("/METADATA"))).decode()


def files_by_package(*words, **options):
    """Without their metadata."""
    return {
        plan["name"]: sorted(file["path"] for file in plan["files"] if ".dist-info/" not in file["path"])
        for plan in plans(*words, **options)
    }


def test_the_host_has_no_device_code_and_no_two_packages_share_a_file(dist):
    wheels = sorted(dist.glob("*.whl"))
    assert [wheel.name.split("-")[0] for wheel in wheels] == [
        "pkg",
        *(f"pkg_device_{gpu}" for gpu in sorted(GPUS)),
    ]
    assert len({wheel.name.split("-", 1)[1] for wheel in wheels}) == 1
    for one, other in itertools.combinations(wheels, 2):
        assert not set(names_in(one)) & set(names_in(other))
    with zipfile.ZipFile(wheels[0]) as host:
        assert not [
            name for name in host.namelist() if MAGIC in host.read(name) and "librockpack" not in name
        ]
    assert "pkg/kernels/sum_gfx90a.bin" in names_in(only(dist, "*gfx90a*.whl"))
    assert "Requires-Dist: pkg==1.0\n" in metadata_of(only(dist, "*gfx90a*.whl"))


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_any_set_installs_and_uninstalls_cleanly(dist, tmp_path, installer):
    install = pip_install if installer == "pip" else uv_install
    python = install(tmp_path / "venv", "--find-links", dist, "pkg[device-gfx90a,device-gfx1030]")
    remove = [PYTHON, "-m", "pip", "--python", python, "uninstall", "-qy"]
    if installer == "uv":
        remove = [client("uv"), "pip", "uninstall", "--python", python]
    assert errors_on(python, "gfx90a,gfx1030") == [0, 0]
    run(*remove, "pkg-device-gfx90a")
    assert errors_on(python, "gfx90a") + errors_on(python, "gfx1030") == [INVALID_DEVICE_FUNCTION, 0]
    run(*remove, "pkg", "pkg-device-gfx1030")
    assert [path for path in tmp_path.glob("venv/lib/*/site-packages/**/*") if path.is_file()] == []


def test_conda_installs_by_the_device_packages_name(dist, tmp_path):
    prefix = micromamba_install(tmp_path / "env", dist / "conda", "pkg-device-gfx90a", "python=3.12")
    assert errors_on(prefix / "bin/python", "gfx90a") == [0]
    assert only(prefix, "lib/python3.12/site-packages/pkg/kernels/*").name == "sum_gfx90a.bin"
    assert "run: conda install pkg-device-gfx906\n" in launch(prefix / "bin/python", "gfx906").stderr
    run(micromamba(), "remove", "-qy", "--force", "-p", prefix, "pkg-device-gfx90a")
    assert errors_on(prefix / "bin/python", "gfx90a") == [INVALID_DEVICE_FUNCTION]


def test_the_same_input_gives_the_same_bytes(dist, tmp_path):
    again = build_split(tmp_path, *SPLIT, "--no-cache", "--jobs", 1)
    assert [file.read_bytes() for file in sorted(again.glob("*.whl"))] == [
        file.read_bytes() for file in sorted(dist.glob("*.whl"))
    ]


def test_other_code_in_a_file_of_the_same_size_is_another_build(tmp_path):
    hosts = [
        files_by_package(
            write_wheel(tmp_path, "pkg", None, {"pkg/a.hsaco": code_object("gfx90a", seed=seed)}),
            "--split-gpus",
            "--gpu",
            "gfx90a",
        )["pkg"]
        for seed in range(2)
    ]
    assert hosts[0] != hosts[1]


def test_a_large_librarys_code_keeps_its_chunks_when_the_code_before_it_grows(tmp_path):
    chunk = 1 << 20
    large = [bundle_of({"gfx90a": code_object("gfx90a", size=3 * chunk, seed=seed)}) for seed in range(3)]
    files = {"pkg/libz_large.so": registering_library(tmp_path / "libz_large.so", large)}
    chunks = []
    for count in [1, 2]:
        own = [bundle("gfx90a", seed=seed) for seed in range(count)]
        files["pkg/liba.so"] = registering_library(tmp_path / "liba.so", own)
        wheel = write_wheel(tmp_path / f"in{count}", "pkg", None, dict(sorted(files.items())))
        dist = tmp_path / f"dist{count}"
        run(ROCKPACK, "build", wheel, "--split-gpus", "--gpu", "gfx90a", *STATIC, "-o", dist)
        code = only(unzip(only(dist, "*gfx90a*.whl"), dist / "files"), "**/*.gpucode").read_bytes()
        chunks.append([code[at : at + chunk] for at in range(0, len(code), chunk)])
    assert chunks[0][0] != chunks[1][0] and chunks[0][1:] == chunks[1][1:] and len(chunks[0]) == 11


def test_a_package_for_some_gpus_names_them(rockpack, tmp_path):
    rockpack("build", kernel_wheel(tmp_path), "--gpu", "mi250,gfx1030", "--format", "wheel,conda", *STATIC)
    assert "Supported-Platform: GPU gfx90a\nSupported-Platform: GPU gfx1030\n" in metadata_of(
        only(tmp_path, "dist/*.whl")
    )
    run(client("cph"), "extract", only(tmp_path, "dist/conda/*/*.conda"), "--dest", tmp_path / "out")
    assert json.loads((tmp_path / "out/info/about.json").read_text())["extra"] == {
        "gpus": ["gfx90a", "gfx1030"]
    }


def test_a_device_wheel_keeps_the_hosts_terms(rockpack, tmp_path):
    terms = "License-File: COPYING\nRequires-Python: >=3.11\n"
    files = {"pkg/a.bin": code_object("gfx90a"), "pkg-1.0.dist-info/licenses/COPYING": b"terms"}
    wheel = write_wheel(tmp_path, "pkg", None, files, metadata=terms + "Requires-Dist: numpy\n")
    rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a", *STATIC)
    device = only(tmp_path, "dist/*gfx90a*.whl")
    assert terms in metadata_of(device) and "numpy" not in metadata_of(device)
    assert "pkg_device_gfx90a-1.0.dist-info/licenses/COPYING" in names_in(device)


@pytest.mark.parametrize(
    "link",
    [
        ["-pie"],
        ["-no-pie"],
        ["-pie", "-fgpu-rdc", "-B/usr/lib/llvm-15/bin"],
        ["-pie", "-B/usr/lib/llvm-19/bin", "-fuse-ld=lld", "-Wl,-z,pack-relative-relocs,-z,now"],
        ["-pie", "-Wl,--hash-style=sysv"],
    ],
    ids=" ".join,
)
def test_a_program_of_a_prefix_finds_its_code(rockpack, tmp_path, link):
    compile_program(
        tmp_path / "prefix/bin/tool", KERNEL + "int main() { return launch(); }", *link, gpus=GPUS[1:]
    )
    package = {"name": "tool", "files": {"prefix/": "."}}
    write_config(tmp_path, package, formats=["conda"], gpus=GPUS[1:], split_gpus=True)
    assert "stays in the host" not in rockpack("build", *STATIC).stderr
    prefix = micromamba_install(
        tmp_path / "env", tmp_path / "dist/conda", "tool-device-gfx1030", conda_forge=False
    )
    (tmp_path / "link").symlink_to(prefix / "bin/tool")
    run(*stand_in_gpu("gfx1030", tmp_path / "log"), tmp_path / "link")
    run(*stand_in_gpu("gfx90a", tmp_path / "log"), tmp_path / "link", status=INVALID_DEVICE_FUNCTION)


def test_patchelf_can_make_the_other_edits(rockpack, tmp_path):
    write_config(tmp_path, {"wheel": kernel_wheel(tmp_path)}, elf_editor="patchelf")
    rockpack("build", *SPLIT, *STATIC, env={"PATH": f"{environment('clients')}/bin:/usr/bin"})
    assert errors_on(uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "pkg[device-all]"), "gfx90a") == [
        0
    ]


def test_an_applications_extra_brings_its_runtimes_device_package(rockpack, tmp_path):
    source = KERNEL + 'extern "C" int work() { return launch(); }'
    work = compile_library(tmp_path / "lib/libwork.so", source, "-Wl,-soname,libwork.so", gpus=GPUS[1:])
    module = compile_module(tmp_path, 'extern "C" int work();', "work()", work, f"-Wl,-rpath,{work.parent}")
    packages = [
        {"name": "work", "files": {"lib/": "lib"}},
        {"wheel": write_wheel(tmp_path, "app", module), "runtime": "depend"},
        {
            "wheel": write_wheel(
                tmp_path,
                "front",
                None,
                {"front/__init__.py": b"from app import probe"},
                metadata="Requires-Dist: app\n",
            )
        },
    ]
    write_config(tmp_path, *packages, gpus=GPUS[1:], split_gpus=True, exclude=["libamdhip64.so*"])
    rockpack("build", "--verify", "dispatch", "--python", PYTHON)
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "front[device-gfx90a]")
    assert errors_on(python, "gfx90a", "front") == [0]
    assert [file.name for file in tmp_path.glob("venv/lib/**/work-*.gpucode")] == [
        "work-device-gfx90a.gpucode"
    ]


def test_a_later_build_requires_the_device_packages_of_an_installed_host(rockpack, tmp_path):
    source = KERNEL + 'extern "C" int work() { return launch(); }'
    compile_library(tmp_path / "lib/libwork.so", source, "-Wl,-soname,libwork.so", gpus=GPUS[1:])
    write_config(tmp_path, {"name": "work", "files": {"lib/": "lib"}}, exclude=["libamdhip64.so*"])
    rockpack("build", "--split-gpus", "--gpu", "gfx90a,gfx1030", "--verify", "static")
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "work[device-gfx90a]")
    work = only(tmp_path, "venv/lib/**/libwork.so")
    module = compile_module(tmp_path, 'extern "C" int work();', "work()", work, f"-Wl,-rpath,{work.parent}")
    words = [
        "build",
        write_wheel(tmp_path, "app", module),
        "--split-gpus",
        "--python",
        python,
        "--verify",
        "dispatch",
    ]
    assert "for gfx1030" in errors_in(rockpack(*words, "--gpu", "gfx90a,gfx1030", status=3).stderr)[0]
    assert errors_on(
        uv_install(tmp_path / "user", "-f", tmp_path / "dist", "app[device-gfx90a]"), "gfx90a", "app"
    ) == [0]
    assert not list(tmp_path.glob("dist/app_device_gfx1030*"))


@pytest.mark.parametrize("version", [0, 2, 3])
def test_code_that_gpus_share_is_stored_once(rockpack, tmp_path, version):
    bundles = [
        bundle("gfx90a:xnack+", "gfx90a:xnack-", "gfx11-generic", "gfx906"),
        bundle("gfx90a", "gfx1100", "gfx1101"),
    ]
    fat = registering_library(
        tmp_path / "libk.so", [compressed(each, version, "zstd") if version else each for each in bundles]
    )
    files = {
        "pkg/libk.so": fat,
        "pkg/aotriton.images/amd-gfx110x/a.aks2": b"a",
        "pkg/aotriton.images/amd-gfx90a/a.aks2": b"b",
    }
    rockpack(
        "build",
        write_wheel(tmp_path, "pkg", None, files),
        "--split-gpus",
        "--gpu",
        "gfx90a,gfx1100,gfx1101",
        *STATIC,
    )
    held = {}
    for wheel in tmp_path.glob("dist/pkg_device_*.whl"):
        code = only(unzip(wheel, tmp_path / wheel.stem), "**/*.gpucode").read_bytes()
        offsets = [int.from_bytes(code[at : at + 8], "little") for at in (48, 88)]
        held[wheel.name.split("-")[0]] = [
            list(payloads_of(code, offset)) if offset else [] for offset in offsets
        ]
    assert held == {
        "pkg_device_gfx90a": [["gfx90a:xnack+", "gfx90a:xnack-"], ["gfx90a"]],
        "pkg_device_gfx1100": [[], ["gfx1100"]],
        "pkg_device_gfx1101": [[], ["gfx1101"]],
        "pkg_device_gfx110x": [[], []],
        "pkg_device_gfx11_generic": [["gfx11-generic"], []],
    }
    assert "pkg/aotriton.images/amd-gfx110x/a.aks2" in names_in(only(tmp_path, "dist/*gfx110x*.whl"))
    assert "Requires-Dist: pkg-device-gfx110x==1.0" in metadata_of(only(tmp_path, "dist/*gfx1101*.whl"))
    rockpack("verify", "dist", "--level", "static")
    python = uv_install(tmp_path / "venv", "-f", tmp_path / "dist", "pkg[device-gfx1100]")
    assert len(list(python.parents[1].glob("lib/**/*.gpucode"))) == 3


def wheel_over_rocblas(folder):
    link = library(folder / "rocm/lib", "librocblas.so.4", 'extern "C" int rocblas() { return 7; }')
    data = folder / "rocm/lib/rocblas/library"
    data.mkdir(parents=True)
    for gpu in GPUS:
        (data / f"TensileLibrary_lazy_{gpu}.dat").write_bytes(gpu.encode())
    (data / "TensileLibrary_other.dat").write_bytes(tensile_index())
    return write_wheel(folder, "pkg", compile_module(folder, 'extern "C" int rocblas();', "rocblas()", *link))


@pytest.mark.parametrize(
    ("format", "folder"),
    [
        ("wheel", "pkg.libs"),
        ("conda", "lib/pkg.libs"),
        ("tarball", "pkg-1.0/lib/pkg.libs"),
        ("deb", "usr/lib/pkg.libs"),
    ],
)
def test_a_librarys_data_goes_beside_it(tmp_path, format, folder):
    plugins = [word for name in ["tarball", "deb"] for word in ["--plugin", BUILD / f"plugins/{name}.so"]]
    held = files_by_package(
        wheel_over_rocblas(tmp_path), "--split-gpus", "--gpu", "gfx90a,gfx906", "--format", format, *plugins
    )
    data = {name: [path for path in paths if "/library/" in path] for name, paths in held.items()}
    assert data == {
        "pkg": [f"{folder}/lib/rocblas/library/TensileLibrary_other.dat"],
        **{
            f"pkg-device-{gpu}": [f"{folder}/lib/rocblas/library/TensileLibrary_lazy_{gpu}.dat"]
            for gpu in GPUS[:2]
        },
    }


def test_a_plugin_of_version_1_splits_code_and_is_told_of_data_that_it_misplaces(rockpack, tmp_path):
    old_header = SOURCE / "tests/plugins/sdk/version_1"
    source = (SOURCE / "examples/plugins/tarball/tarball.c").read_text()
    start, end = source.index("/* A device package's data"), source.index("static void place_entry")
    (tmp_path / "old.c").write_text(
        (source[:start] + source[end:]).replace("owner_of_bundled(payload)", "name")
    )
    run("gcc", "-shared", "-fPIC", f"-I{old_header}", tmp_path / "old.c", "-o", tmp_path / "old.so")
    flags = [*SPLIT, "--plugin", tmp_path / "old.so", "--format", "tarball", "--python", PYTHON]
    rockpack("build", kernel_wheel(tmp_path / "in"), *flags, "--runtime", "system", "--verify", "dispatch")
    said = rockpack("build", wheel_over_rocblas(tmp_path), *flags, status=1).stderr
    assert "the tarball format cannot split pkg" in said and "lib/pkg.libs/lib/rocblas/library/" in said


def test_kpack_archives_go_to_their_gpus(tmp_path):
    split = kpack_library(tmp_path / "prefix/lib/libk.so", "../.kpack/all_@GFXARCH@.kpack")
    (split.parents[1] / ".kpack").mkdir()
    for gpu in GPUS:
        (split.parents[1] / f".kpack/all_{gpu}.kpack").write_bytes(kpack_archive(gpu))
    config = write_config(tmp_path, {"name": "k", "files": {"prefix/": "."}}, formats=["conda"])
    held = files_by_package(config, "--split-gpus", "--gpu", "gfx90a,gfx906")
    assert {name: [path for path in paths if ".kpack" in path] for name, paths in held.items()} == {
        "k": [],
        "k-device-gfx906": [".kpack/all_gfx906.kpack"],
        "k-device-gfx90a": [".kpack/all_gfx90a.kpack"],
    }


def test_a_symlink_follows_its_file(tmp_path):
    (tmp_path / "prefix/share").mkdir(parents=True)
    for gpu in GPUS:
        (tmp_path / f"prefix/share/{gpu}.hsaco").write_bytes(code_object(gpu))
        (tmp_path / f"prefix/share/{gpu}.link").symlink_to(f"{gpu}.hsaco")
    config = write_config(tmp_path, {"name": "k", "files": {"prefix/": "."}}, formats=["conda"])
    held = files_by_package(config, "--split-gpus", "--gpu", "gfx90a")
    assert {name: [path for path in paths if path.startswith("share/")] for name, paths in held.items()} == {
        "k": [],
        "k-device-gfx90a": ["share/gfx90a.hsaco", "share/gfx90a.link"],
    }


@pytest.mark.parametrize(
    ("reason", "make"),
    [
        (
            "does not hand its code to a HIP runtime",
            lambda path, code: fat_library(path, [code]).read_bytes(),
        ),
        ("compressed with zlib", lambda path, code: registering_library(path, [compressed(code, 2, "zlib")])),
    ],
)
def test_a_library_that_cannot_be_split_stays_thinned_in_the_host(rockpack, tmp_path, reason, make):
    wheel = write_wheel(tmp_path, "pkg", None, {"pkg/libk.so": make(tmp_path / "libk.so", bundle(*GPUS))})
    said = rockpack("build", wheel, "--split-gpus", "--gpu", "gfx90a,gfx1030", *STATIC).stderr
    assert "the device code of pkg/libk.so stays in the host package" in said and reason in said
    thin = (unzip(only(tmp_path, "dist/pkg-*.whl"), tmp_path / "out") / "pkg/libk.so").read_bytes()
    assert list(payloads_of(thin, thin.index(b"CCOB" if "zlib" in reason else MAGIC))) == [
        "gfx90a",
        "gfx1030",
    ]


@pytest.mark.parametrize("lacking", ["library", "folder"])
def test_a_hole_fails_only_that_gpus_package(rockpack, tmp_path, lacking):
    def gpus_of(part):
        return GPUS[:2] if part == lacking else GPUS

    files = {f"pkg/kernels/{gpu}.hsaco": code_object(gpu) for gpu in gpus_of("folder")}
    files["pkg/libk.so"] = registering_library(tmp_path / "libk.so", [bundle(*gpus_of("library"))])
    said = rockpack("build", write_wheel(tmp_path, "pkg", None, files), *SPLIT, *STATIC, status=3).stderr
    (error,) = errors_in(said)
    assert error.endswith("for gfx1030") and "it has gfx906, gfx90a" in said
    assert sorted(wheel.name.split("-")[0] for wheel in tmp_path.glob("dist/*.whl")) == [
        "pkg",
        "pkg_device_gfx906",
        "pkg_device_gfx90a",
    ]


def test_files_for_none_of_the_gpus_are_a_hole_too(rockpack, tmp_path):
    files = {"pkg/kernels/a.hsaco": code_object("gfx906"), "pkg/more/a.hsaco": code_object("gfx90a")}
    said = rockpack(
        "build", write_wheel(tmp_path, "pkg", None, files), "--split-gpus", "--gpu", "gfx90a", status=3
    ).stderr
    assert "pkg/kernels/ has no files for gfx90a" in said


def test_a_damaged_bundle_is_an_error(rockpack, tmp_path):
    packed = bytearray(compressed(bundle(*GPUS), 2, "zstd"))
    packed[-40:] = bytes(40)
    wheel = write_wheel(
        tmp_path, "pkg", None, {"pkg/libk.so": registering_library(tmp_path / "libk.so", [packed])}
    )
    assert "pkg/libk.so" in rockpack("build", wheel, *SPLIT, *STATIC, status=1).stderr


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ([], "--split-gpus needs GPUs"),
        (["--gpu", "gfx90a", "--each-gpu"], "exclude each other"),
        (["--gpu", "gfx90a,sm_90"], "a device package for sm_90"),
    ],
)
def test_what_cannot_be_split_is_a_usage_error(rockpack, tmp_path, flags, complaint):
    assert (
        complaint
        in rockpack("build", kernel_wheel(tmp_path), "--split-gpus", *flags, *STATIC, status=2).stderr
    )


def test_a_host_is_not_split_again(rockpack, dist):
    assert "is split already" in rockpack("build", only(dist, "pkg-*.whl"), *SPLIT, *STATIC, status=2).stderr


@pytest.mark.full
def test_real_rocrand_and_rocsparse_dispatch_what_a_build_for_the_gpu_does(rockpack, tmp_path):
    gpus = ["gfx90a", "gfx1030"]
    flags = ["-D__HIP_PLATFORM_AMD__", "-lrocsparse", "-lrocrand", "-lamdhip64"]
    wheel = write_wheel(tmp_path, "both", compile_module(tmp_path, USES_BOTH, "use_both()", *flags))

    def kernels(python, gpus):
        script = ON_EACH_DEVICE.format(package="both", count=len(gpus), argument="")
        log = tmp_path / "log"
        log.unlink(missing_ok=True)
        result = run(*without_rocm(), *stand_in_gpu(",".join(gpus), log), python, "-I", "-c", script)
        assert result.stdout.split() == ["0"] * len(gpus)
        return [line for line in log.read_text().splitlines() if line.startswith("dispatch")]

    rockpack("build", wheel, "--gpu", ",".join(gpus), "--each-gpu", "-o", "each", "--verify", "static")
    expected = {
        gpu: kernels(uv_install(tmp_path / gpu, only(tmp_path, f"each/{gpu}/*.whl")), [gpu]) for gpu in gpus
    }
    assert all(len(each) >= 2 for each in expected.values())
    rockpack(
        "build",
        wheel,
        "--gpu",
        ",".join(gpus),
        "--split-gpus",
        "--format",
        "wheel,conda",
        "--verify",
        "static",
    )
    names = [f"both-device-{gpu}" for gpu in gpus]
    for python in [
        pip_install(tmp_path / "pip", "-f", tmp_path / "dist", "both[device-all]"),
        uv_install(tmp_path / "uv", "-f", tmp_path / "dist", *names),
        micromamba_install(tmp_path / "env", tmp_path / "dist/conda", *names, "python=3.12") / "bin/python",
    ]:
        assert {gpu: kernels(python, [gpu]) for gpu in gpus} == expected
        on_the_second = [line.replace("gpu=0", "gpu=1") for line in expected["gfx1030"]]
        assert kernels(python, gpus) == expected["gfx90a"] + on_the_second


def test_a_stripped_host_launches_its_kernels(tmp_path):
    stripped = build_split(tmp_path, *SPLIT, "--strip")
    python = uv_install(tmp_path / "venv", "--find-links", stripped, "pkg[device-gfx90a]")
    assert ".symtab" not in run("readelf", "-S", only(tmp_path, "venv/lib/*/*/pkg/_core.abi3.so")).stdout
    assert errors_on(python, "gfx90a") == [0]
