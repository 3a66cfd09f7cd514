import json

from kit.wheels import write_wheel


def packages_after_init(rockpack):
    rockpack("init")
    return json.loads(rockpack("check", "--json").stdout)["packages"]


def test_init_finds_wheels_and_keeps_results_apart_from_them(rockpack, tmp_path):
    write_wheel(tmp_path / "dist", "tiny", None)
    (package,) = packages_after_init(rockpack)
    assert package["wheel"] == f"{tmp_path}/dist/tiny-*.whl"
    rockpack("build", "--verify", "static")
    assert list(tmp_path.glob("wheelhouse/tiny-1.0-*.whl"))
    assert list(tmp_path.glob("wheelhouse/conda/*/tiny-1.0-*.conda"))


def test_init_finds_an_install_prefix_and_its_cmake_project(rockpack, tmp_path):
    (tmp_path / "build/install/lib").mkdir(parents=True)
    (tmp_path / "CMakeLists.txt").write_text("cmake_minimum_required()\nproject(My_Tool\n  VERSION 2.10)\n")
    (package,) = packages_after_init(rockpack)
    assert (package["name"], package["version"]) == ("my-tool", "2.10")
    assert package["files"][0]["source"] == f"{tmp_path}/build/install/"


def test_init_says_when_it_guesses_and_never_overwrites(rockpack, tmp_path):
    assert "is a guess" in rockpack("init").stderr
    (tmp_path / "rockpack.yaml").write_text("mine")
    assert "already exists" in rockpack("init", status=1).stderr
    assert (tmp_path / "rockpack.yaml").read_text() == "mine"
