"""`list` and the front page."""

import json
import shlex
import time
from html.parser import HTMLParser

import pytest

from kit.amazon import as_amazons_front
from kit.clients import client, in_chromium, make_venv, micromamba, uv_install
from kit.installers import newer_python
from kit.programs import PYTHON, only, run
from kit.projects import write_config
from kit.releases import KERNEL_FAILED, as_hip, build_wheel, night, record_run
from kit.splitting import GPUS, build_split
from kit.web import serving
from kit.wheels import write_wheel

HOSTILE = "<script>alert(1)</script> & '$(x)'"


def test_list_shows_each_release_and_reads_no_package(rockpack, publish, bucket, proxy, tmp_path):
    to = ["--to", bucket.s3(), "--waive", "gfx942=no runner"]
    for number in (10, 9, 11):
        dist = as_hip(build_wheel(tmp_path / str(number), "app", version=night(number)), "gfx90a", "gfx942")
        record_run(dist, "app", "gfx90a")
        publish(dist, *to, env=bucket.env())
    rockpack("yank", night(10), "--from", bucket.s3(), "--reason", "it leaks", env=bucket.env())
    record_run(dist, "app", "gfx90a", KERNEL_FAILED)
    publish(dist, *to, env=bucket.env(), status=5)

    lines = rockpack("list", "--from", bucket.s3(), env=bucket.env(proxy)).stdout.splitlines()[1:]
    assert [line.split()[1] for line in lines] == [night(9), night(10), night(11)]
    assert all("gfx90a gfx942" in line and "passed; waived on gfx942" in line for line in lines)
    assert "yanked: it leaks" in lines[1] and "failed since: on gfx90a" in lines[2]
    assert not [each for each in proxy.requests if each.target.endswith(".whl")]

    last = json.loads(rockpack("list", "App", "--from", bucket.http(), "--json").stdout)["releases"][-1]
    assert last["size"] == only(dist, "*.whl").stat().st_size
    assert last["verdicts"] == {"gfx90a": "passed", "gfx942": "waived"}
    assert last["published"] > time.strftime("%FT%TZ", time.gmtime(time.time() - 3600))
    assert "did you mean app?" in rockpack("list", "apq", "--from", bucket.http(), status=1).stderr


class FrontPage(HTMLParser):
    def __init__(self, markup):
        super().__init__()
        self.tags, self.text, self.commands, self.open = set(), "", [], ""
        self.scripts = {}
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.open = tag

    def handle_endtag(self, tag):
        self.open = ""

    def handle_data(self, data):
        self.text += data
        if self.open == "code":
            self.commands.append(shlex.split(data))
            self.scripts.setdefault(data.split()[0], []).append(data)

    def line(self, installer, word):
        (found,) = [words for words in self.commands if words[0] == installer and word in words[-1]]
        return found


def test_the_lines_of_a_split_build_install_it(rockpack, publish, bucket, proxy, tmp_path):
    proxy.answer = as_amazons_front
    url = f"{proxy.endpoint}/{bucket.name}/nightly"
    dist = build_split(
        tmp_path,
        "--split-gpus",
        "--gpu",
        ",".join(GPUS),
        "--format",
        "wheel,conda",
        version=night(1) + "+gab",
    )
    (tmp_path / "rockpack.yaml").write_text(
        json.dumps({"channels": {"nightly": {"url": bucket.s3(), "public_url": url + "/"}}})
    )
    publish(dist, "--to", "nightly", "--waive", "gfx90a,gfx1030=no runner", env=bucket.env(), status=5)
    files = bucket.files()
    page = FrontPage(files["index.html"].decode())
    assert files[""] == files["index.html"]
    (held,) = set(GPUS) - {"gfx90a", "gfx1030"}
    assert "MI250X" in page.text and "RX6800" in page.text and held not in page.text
    assert page.line("conda", "gfx90a") == [
        "conda",
        "install",
        "-c",
        url + "/conda",
        "-c",
        "conda-forge",
        url + "/conda::pkg==1.0dev1+gab",
        url + "/conda::pkg-device-gfx90a==1.0dev1+gab",
    ]

    # The channel takes the place of PyPI too.
    env = {
        "PIP_INDEX_URL": url + "/simple",
        "UV_DEFAULT_INDEX": url + "/simple",
        "PIP_NO_CACHE_DIR": 1,
        "UV_NO_CACHE": 1,
        "PIP_DISABLE_PIP_VERSION_CHECK": 1,
    }
    run(
        PYTHON, "-m", "pip", "--python", make_venv(tmp_path / "pip"), *page.line("pip", "gfx90a")[1:], env=env
    )
    run(client("uv"), *page.line("uv", "gfx90a")[1:], "--python", make_venv(tmp_path / "uv"), env=env)
    for installer in ["pip", "uv"]:
        assert "gfx90a" in only(tmp_path / installer, "lib/*/site-packages/pkg_device*.dist-info").name

    (release,) = json.loads(rockpack("list", "pkg", "--from", url, "--json").stdout)["releases"]
    assert sorted(release["gpus"]) == ["gfx1030", "gfx90a"]


def publish_in_folder(publish, tmp_path, name, version, *flags, **wheel):
    """As --each-gpu does."""
    dist, folder = tmp_path / f"{name}-{version}", "gfx90a-xnack+"
    build_wheel(dist / folder, name, *flags, version=version, **wheel)
    as_hip(dist, "gfx90a:xnack+", gpu_folder=folder)
    publish(dist, "--waive", "gfx90a:xnack+=no runner")


@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_lines_get_this_channels_build_whatever_pypi_has(publish, put, channel, tmp_path, installer):
    """PyPI's build is installed already, and the GPU's folder has only an older torch."""
    put("torch", "1.0", tags=("py3-none-linux_x86_64",))
    publish_in_folder(publish, tmp_path, "torch", "0.9")
    publish_in_folder(
        publish, tmp_path, "app", "1.0", metadata="Requires-Dist: helper\nRequires-Dist: torch\n"
    )
    for name, version, needs in [
        ("torch", "1.0", ""),
        ("torch", "2.0", ""),
        ("app", "1.0", ""),
        ("helper", "1.0", "torch"),
    ]:
        marks = {f"{name}/from_pypi": b""}
        metadata = f"Requires-Dist: {needs}\n" if needs else ""
        write_wheel(
            tmp_path / "pypi" / name, name, None, marks, version, "py3-none-manylinux_2_28_x86_64", metadata
        )
    (script,) = [
        each for each in FrontPage((channel / "index.html").read_text()).scripts[installer] if "app==" in each
    ]
    python = uv_install(tmp_path / "env", "-f", tmp_path / "pypi/torch", "torch==1.0")
    programs = f'pip() {{ "{newer_python()}" -m pip --python "{python}" "$@"; }}; '
    programs += f'uv() {{ "{client("uv")}" "$@"; }}; '
    with serving(tmp_path / "pypi") as pypi:
        env = {
            "PIP_INDEX_URL": pypi,
            "PIP_CONFIG_FILE": "/dev/null",
            "PIP_EXTRA_INDEX_URL": None,
            "PIP_NO_CACHE_DIR": 1,
        }
        env |= {
            "PIP_DISABLE_PIP_VERSION_CHECK": 1,
            "UV_DEFAULT_INDEX": pypi,
            "UV_NO_CONFIG": 1,
            "UV_NO_CACHE": 1,
        }
        run("bash", "-c", programs + script, env=env | {"VIRTUAL_ENV": tmp_path / "env", "no_proxy": "*"})
    assert only(tmp_path / "env", "lib/*/site-packages/*/from_pypi").parent.name == "helper"


@pytest.mark.parametrize("installer", ["micromamba", "conda", "pixi"])
def test_the_conda_lines_get_this_channels_build_too(rockpack, publish, channel, tmp_path, installer):
    """Another channel's build is installed already, and the GPU's folder has only an older torch."""

    def build(name, version, where):
        dist = tmp_path / f"{name}-{version}-{where}"
        (tmp_path / name).write_text(where)
        package = {"name": name, "version": version, "files": {name: f"share/{name}"}}
        write_config(tmp_path, package | {"options": {"conda": {"build_number": int(where == "forge")}}})
        rockpack("build", "--format", "conda", "--verify", "load", "-o", dist / where.partition(":")[2])
        return dist

    publish(build("torch", "1.0", "forge"), "--to", "forge")
    publish(build("torch", "1.0", "main"))
    for name, version, needs in [("torch", "0.9", []), ("app", "1.0", ["torch"])]:
        dist = build(name, version, "folder:gfx90a-xnack+")
        as_hip(dist, "gfx90a:xnack+", gpu_folder="gfx90a-xnack+", requirements=needs)
        publish(dist, "--waive", "gfx90a:xnack+=no runner")
    env = {
        "HOME": tmp_path / "home",
        "CONDA_PKGS_DIRS": tmp_path / "cache",
        "PIXI_CACHE_DIR": tmp_path / "cache",
    }
    env |= {"PATH": f"{client('pixi').parent}:{micromamba().parent}:/usr/bin", "no_proxy": "*"}
    with serving(tmp_path) as url:
        write_config(tmp_path, channels={"c": {"url": "channel", "public_url": url + "/channel"}})
        rockpack("reindex", "--from", "c")
        scripts = FrontPage((channel / "index.html").read_text()).scripts
        (line,) = [each for each in scripts["pixi" if installer == "pixi" else "conda"] if "app==" in each]
        if installer == "pixi":
            script, prefix = (
                f"pixi init -c {url}/forge/conda && pixi add torch && {line}",
                ".pixi/envs/default",
            )
        else:
            flags, prefix = f"-qy -p ./env --override-channels -c {url}/forge/conda", "env"
            line = line.removeprefix("conda").replace(" -c conda-forge", "")
            script = f"{installer} create {flags} torch && {installer}{line} {flags}"
        run("bash", "-c", script, env=env, cwd=tmp_path)
    assert (tmp_path / prefix / "share/torch").read_text() == "main"
    assert (tmp_path / prefix / "share/app").exists()


def test_the_pixi_line_installs_what_needs_a_newer_glibc_than_pixi_assumes(publish, dist, channel, tmp_path):
    publish(dist)
    (script,) = [
        each for each in FrontPage((channel / "index.html").read_text()).scripts["pixi"] if "tool==" in each
    ]
    (tmp_path / "pixi.toml").write_text('[workspace]\nchannels = []\nplatforms = ["linux-64"]\n')
    env = {
        "PATH": f"{client('pixi').parent}:/usr/bin",
        "PIXI_CACHE_DIR": tmp_path / "cache",
        "HOME": tmp_path,
    }
    assert "system-requirements" in script
    run("bash", "-c", script, env=env, cwd=tmp_path)
    assert run(tmp_path / ".pixi/envs/default/bin/tool").stdout == "42\n"


def test_a_machine_that_the_newest_release_leaves_out_gets_a_line_of_its_own(put, channel):
    for version, tag in [("1.0", "cp311-cp311-manylinux_2_17"), ("2.0", "cp311-cp311-manylinux_2_34")]:
        put("app", version, tags=(tag + "_x86_64",))
    page = FrontPage((channel / "index.html").read_text())
    assert [script.split()[-1] for script in page.scripts["pip"]] == ["app==2.0", "app==1.0"]
    assert page.text.index("For Python 3.11 on x86_64 with glibc 2.34 or later") < page.text.index(
        "glibc 2.17 or later"
    )


def test_it_follows_yanks_and_gives_each_gpu_its_folder(rockpack, publish, tmp_path):
    for number, gpu in enumerate(["gfx110X-all", "gfx90a:xnack+"]):
        folder = gpu.replace(":", "-")
        as_hip(build_wheel(tmp_path / "dist" / folder, "app", version=night(number)), gpu, gpu_folder=folder)
    publish("dist", "--waive", "gfx110X-all,gfx90a:xnack+=no runner")
    page = FrontPage((tmp_path / "channel/index.html").read_text())
    assert page.line("pip", night(1))[-2] == (tmp_path / "channel").as_uri() + "/gfx90a-xnack%2B/simple"
    assert "RX7900XTX" in page.text
    rockpack("yank", night(0), "--from", "channel")
    assert "gfx110X" not in (tmp_path / "channel/index.html").read_text()


def test_it_offers_neither_a_failed_release_nor_one_that_only_got_a_late_file(publish, tmp_path):
    def offered():
        return FrontPage((tmp_path / "channel/index.html").read_text()).line("pip", "app")[-1]

    dists = {}
    for mark, tag in [("a", "py311"), ("b", "py311"), ("a", "py312")]:
        dist = build_wheel(tmp_path / f"{mark}{tag}", "app", version=f"1.dev0+{mark}", tag=f"{tag}-none-any")
        dists[mark] = as_hip(dist, "gfx90a")
        record_run(dist, "app", "gfx90a")
        publish(dist)
    assert offered() == "app==1.dev0+b"
    record_run(dists["b"], "app", "gfx90a", KERNEL_FAILED)
    publish(dists["b"], status=5)
    assert offered() == "app==1.dev0+a"


def test_a_page_of_the_owners_own_stays(publish, nights, bucket):
    bucket.server.must("PUT", f"{bucket.name}/nightly/index.html", body=b"mine")
    publish(nights[0], "--to", bucket.s3(), env=bucket.env())
    assert bucket.files()["index.html"] == b"mine" and "" not in bucket.files()


@pytest.mark.parametrize("reader", ["python", pytest.param("chromium", marks=pytest.mark.full)])
def test_names_stay_text(publish, nights, tmp_path, reader):
    (tmp_path / "rockpack.yaml").write_text(json.dumps({"channels": {"c": {"url": "channel"}}}))
    publish(nights[0])
    catalog = json.loads((tmp_path / "channel/catalog.json").read_text())
    catalog["public_url"] = HOSTILE
    catalog["names"].append("other")
    (tmp_path / "channel/catalog.json").write_text(json.dumps(catalog))
    listed = json.loads((tmp_path / "channel/catalog/app.json").read_text())
    odd = {"name": "other", "path": "other.whl", "gpus": [HOSTILE], "machine_needs": [HOSTILE]}
    listed["files"] = [each | odd for each in listed["files"] if each["format"] == "wheel"]
    (tmp_path / "channel/catalog/other.json").write_text(json.dumps(listed))
    publish(nights[1])
    path = tmp_path / "channel/index.html"
    page = FrontPage(path.read_text() if reader == "python" else in_chromium(path, tmp_path / "profile"))
    assert "script" not in page.tags and page.text.count(HOSTILE) >= 4
    assert page.line("pip", night(1))[-2:] == [HOSTILE + "/simple", f"app=={night(1)}"]


def test_a_file_address_leads_to_a_folder_with_a_space(rockpack, publish, dist, tmp_path):
    publish(dist, "--to", "my channel")
    assert "tool" in rockpack("list", "--from", (tmp_path / "my channel").as_uri()).stdout
