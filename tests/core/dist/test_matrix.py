import json

from kit.cases import case

RUNNERS = "verify: {runners: {MI250: [self-hosted, big], gfx1101: a, gfx110X-all: b, gfx942: c}}\n"


def jobs(result):
    assert result.stdout.count("\n") == 1
    return {job["name"]: job for job in json.loads(result.stdout)["include"]}


def test_a_family_gets_a_job_on_each_runner_that_has_a_member(rockpack, tmp_path):
    (tmp_path / "rockpack.yaml").write_text(RUNNERS + "gpus: [gfx90a, gfx110X-all, gfx950]\n")
    result = rockpack("matrix")
    labels = {name: job["runner"] for name, job in jobs(result).items()}
    assert labels == {"gfx90a": ["self-hosted", "big"], "gfx1101": ["a"], "gfx110X-all": ["b"]}
    assert "no runner for GPU gfx950" in result.stderr


def test_a_package_that_names_no_gpu_goes_to_the_runners_that_it_covers(rockpack, tmp_path):
    (tmp_path / "rockpack.yaml").write_text(RUNNERS)
    rockpack("build", case("kernel_only"), case("helper"), "--runtime", "system", "--verify", "static")
    ((name, job),) = jobs(rockpack("matrix", "dist")).items()
    assert (name, job["gpu"], job["python"]) == ("gfx90a-py3.11", "gfx90a", "3.11")
    assert job["files"] == [path.name for path in tmp_path.glob("dist/kernel_only-*.whl")]
