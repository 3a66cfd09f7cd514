import hashlib
import json
import re
import shutil
from html.parser import HTMLParser

import pytest

from kit.cases import case
from kit.clients import in_chromium
from kit.programs import PYTHON, ROCKPACK, dynamic_entries, only, run
from kit.wheels import compile_module, library, unzip, write_wheel

HOSTILE = "<img src=x onerror=alert(1)>\"'&lt;"
TAGS = {
    *"html head meta title style body nav article header footer section details summary".split(),
    *"h1 h2 h3 p pre div span a b i ul li dl dt dd".split(),
    *"table thead tbody tr th td svg g path foreignobject".split(),
}


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data + "\n"

    def of_class(self, name):
        return [attrs for _, attrs in self.elements if name in attrs.get("class", "").split()]


def inspected(rockpack, path):
    return json.loads(rockpack("inspect", path, "--json").stdout)["packages"]


def states(package):
    (row,) = package["coverage"].values()
    return {gpu: cell["state"] for gpu, cell in row.items()}


def test_an_elf_file_shows_its_needs_and_a_table_of_gpus(rockpack, tmp_path):
    module = only(unzip(case("kernel_only"), tmp_path), "*/_core.abi3.so")
    (file,) = inspected(rockpack, module)
    assert file["needs"] == sorted(dynamic_entries(module, "NEEDED"))
    assert file["sha256"] == hashlib.sha256(module.read_bytes()).hexdigest()
    assert states(file) == {"gfx90a": "covered", "gfx1030": "covered"}
    text = rockpack("inspect", module).stdout
    assert re.search(r"DEVICE CODE +gfx90a +gfx1030\n_core.abi3.so +[\d.]+ kB +[\d.]+ kB\n", text)


def test_a_wheel_of_another_tool(rockpack):
    (wheel,) = inspected(rockpack, case("device_file"))
    assert (wheel["format"], wheel["name"], wheel["platform"]) == ("wheel", "device_file", "linux_x86_64")
    assert "libhelper.so.1" in wheel["needs"] and wheel["runs_on"] == ["gfx90a"]


def test_a_library_that_lacks_a_gpu_of_the_others_shows_as_a_hole(rockpack, tmp_path):
    both, one = (
        only(unzip(case(name), tmp_path / name), "*/_core*") for name in ("kernel_only", "missing_target")
    )
    wheel = write_wheel(tmp_path, "mixed", both.read_bytes(), {"mixed/libone.so": one.read_bytes()})
    assert inspected(rockpack, wheel)[0]["runs_on"] == ["gfx1030"]
    assert re.search(r"\nmixed/libone.so +- +[\d.]+ kB\n", rockpack("inspect", wheel).stdout)


def test_a_dist_shows_both_formats_with_reasons_and_evidence(rockpack, tmp_path):
    rockpack("build", case("helper"), "--format", "wheel,conda", "--verify", "static")
    packages = inspected(rockpack, "dist")
    assert sorted(package["format"] for package in packages) == ["conda", "wheel"]
    for package in packages:
        (helper,) = [file for file in package["files"] if file.get("reason") == "needed"]
        assert "libhelper" in helper["path"] and helper["wanted_by"].endswith("_core.abi3.so")
        assert package["evidence"][0]["sha256"] == package["sha256"]
        (alone,) = inspected(rockpack, tmp_path / "dist" / package["file"])
        assert alone["evidence"] == package["evidence"]


def test_a_changed_package_does_not_borrow_the_evidence(rockpack, tmp_path):
    rockpack("build", case("helper"), "--verify", "static")
    shutil.copy(case("helper"), only(tmp_path, "dist/*.whl"))
    (package,) = inspected(rockpack, "dist")
    assert package["evidence"] == [] and "has changed" in package["problems"][0]


def test_bad_input_is_an_error_that_names_it(rockpack, tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "cut.so").write_bytes(ROCKPACK.read_bytes()[:100])
    (tmp_path / case("helper").name).write_bytes(case("helper").read_bytes()[:500])
    for name, status in [("notes.txt", 2), ("cut.so", 1), (case("helper").name, 1)]:
        assert name in rockpack("inspect", name, status=status).stderr
    rockpack("inspect", "cut.so", "--html", "cut.so", status=2)


def test_the_treemap_is_to_scale_and_split_by_gpu(rockpack, tmp_path):
    (package,) = json.loads(rockpack("inspect", case("kernel_only"), "--html", "page.html", "--json").stdout)[
        "packages"
    ]
    page = Page((tmp_path / "page.html").read_text())
    boxes = [re.findall(r"[\d.]+", tile["style"]) for tile in page.of_class("tile")]
    shares = [float(width) * float(height) / 10_000 for _, _, width, height in boxes]
    largest = max(file["size"] for file in package["files"])
    assert sum(shares) == pytest.approx(1, abs=0.001)
    assert max(shares) == pytest.approx(largest / package["installed_size"], abs=0.001)
    assert sorted(part["title"].split()[1] for part in page.of_class("device")) == ["gfx1030", "gfx90a"]


@pytest.fixture(scope="module")
def hostile_page(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hostile")
    link = library(folder / "lib", "libhelper.so.1", 'extern "C" int helper() { return 7; }')
    module = compile_module(folder, 'extern "C" int helper();', "helper()", *link)
    wheel = write_wheel(folder, "demo", module, {f"demo/{HOSTILE}.so": module})
    test = {"name": HOSTILE, "run": ["python", "-c", "exit('<' + 'script>alert(2)<' + '/script>')"]}
    (folder / "rockpack.yaml").write_text(json.dumps({"verify": {"tests": [test]}}))
    run(ROCKPACK, "build", wheel, "--verify", "load", "--python", PYTHON, cwd=folder, status=3)
    run(ROCKPACK, "inspect", "dist", "--html", "page.html", cwd=folder)
    return folder / "page.html"


def assert_is_plain_and_whole(page):
    assert {tag for tag, _ in page.elements} <= TAGS
    assert not any(name.startswith("on") or name == "src" for _, attrs in page.elements for name in attrs)
    assert f"\n{HOSTILE}.so\n" in page.text and "<script>alert(2)</script>" in page.text
    assert "url(" not in page.text and "@import" not in page.text
    (needed,) = [node for node in page.of_class("needed") if "title" in node]
    assert re.fullmatch(r".*libhelper.*\nneeded: demo/.*", needed["title"])


def test_names_and_test_output_stay_text_in_the_page(hostile_page):
    assert_is_plain_and_whole(Page(hostile_page.read_text()))


@pytest.mark.full
def test_chromium_reads_the_page_the_same_way(hostile_page, tmp_path):
    assert_is_plain_and_whole(Page(in_chromium(hostile_page, tmp_path)))
