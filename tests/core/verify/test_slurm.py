"""--slurm on a real Slurm of two nodes, in namespaces of its own, where it listens on no outside address."""

import json
import shutil
from pathlib import Path

import pytest

from kit.cases import case
from kit.clients import Unavailable
from kit.programs import PYTHON, ROCKPACK, run
from kit.sandbox import EMULATOR, preload_for
from kit.verifying import CPU_VERSION, build, launcher, stored_evidence, verify, write_config

# Each job waits for the other, so the test passes only if they run side by side.
MEETING = "touch met-$ROCKPACK_GPU; until [ $(ls met-* | wc -l) = 2 ]; do sleep 0.1; done"


def on_cluster(folder):
    if not shutil.which("slurmctld"):
        raise Unavailable("needs Debian's slurmctld, slurmd, slurm-client and munge")
    script = Path(__file__).with_name("slurm_cluster.sh")
    return [
        "unshare",
        "--net",
        "--uts",
        "--pid",
        "--fork",
        "--kill-child",
        "--mount-proc",
        "sh",
        script,
        folder,
    ]


@pytest.mark.full
def test_one_job_for_each_gpu_and_none_for_a_gpu_with_no_node(tmp_path):
    dist = build(tmp_path, case("kernel_only"), "--runtime", "system")
    # A node's GPU is the stand-in, of the target that the node's prolog names.
    gpu = tmp_path / "gpu"
    for target in ["gfx906", "gfx90a", "gfx1030"]:
        shutil.copytree(preload_for(target, EMULATOR).parent, tmp_path / "gpus" / target, symlinks=True)
    gpu.write_text(
        "#!/bin/sh\n"
        f'exec env LD_PRELOAD={tmp_path}/gpus/$NODE_VISIBLE_DEVICES/preload.so {CPU_VERSION} "$@"\n'
    )
    gpu.chmod(0o755)
    test = {"run": ["sh", "-c", MEETING], "needs": "gpu", "timeout": "2m"}
    write_config(tmp_path, verify={"slurm": {"gfx1030": "--partition=radeon"}, "tests": [test]})

    words = (dist, "--slurm", "--gpu", "gfx90a,gfx1030,gfx942", "--launcher", gpu)
    report = verify(*words, under=on_cluster(tmp_path / "cluster"), cwd=tmp_path, status=4)
    verdicts = {
        run["gpu"]: (run["device"]["target"][:6], run["checks"][-1]["outcome"]) for run in report.runs
    }
    assert verdicts == {
        "gfx90a": ("gfx90a", "passed"),
        "gfx1030": ("gfx103", "passed"),
        "gfx942": ("", "not_run"),
    }
    assert "Invalid feature specification" in report.stderr
    assert sorted(map(json.dumps, stored_evidence(dist)[1:])) == sorted(map(json.dumps, report.runs))


@pytest.mark.full
def test_a_step_that_an_allocation_cannot_hold_is_not_run(tmp_path):
    dist = build(tmp_path, case("kernel_only"), "--runtime", "system")
    write_config(tmp_path, verify={"slurm": {"gfx90a": "--gres=gpu:1"}})
    inside = [*on_cluster(tmp_path / "cluster"), "salloc", "--partition=radeon"]
    report = verify(dist, "--slurm", "--gpu", "gfx90a", under=inside, cwd=tmp_path, status=4)
    assert [run["checks"][-1]["outcome"] for run in report.runs] == ["not_run"]
    assert "Unable to create step" in report.stderr


def test_slurm_says_what_it_lacks(tmp_path):
    assert (
        "needs srun"
        in run(
            ROCKPACK,
            "verify",
            case("cpu_only"),
            "--slurm",
            "--python",
            PYTHON,
            env={"PATH": tmp_path},
            status=4,
        ).stderr
    )
    assert "runs the gpu level" in verify(case("cpu_only"), "--slurm", "--level", "load", status=2).stderr


@pytest.mark.parametrize(
    ("options", "request_"),
    [("--gres=nvme:9", "--gres=nvme:9,gpu:1"), ("--gres=gpu:2", "--gres=gpu:2"), ("-pmi", "--gres=gpu:1")],
)
def test_each_job_asks_for_a_gpu(tmp_path, options, request_):
    dist = build(tmp_path, case("kernel_only"), "--runtime", "system")
    srun = tmp_path / "srun"
    srun.write_text(
        '#!/bin/sh\necho "$@" >"$0.log"\necho "srun: error: Unable to allocate resources" >&2\nexit 1\n'
    )
    srun.chmod(0o755)
    write_config(tmp_path, verify={"slurm": {"gfx90a": options}})
    verify(dist, "--slurm", "--gpu", "gfx90a", env={"PATH": f"{tmp_path}:/usr/bin"}, cwd=tmp_path, status=4)
    assert [word for word in (tmp_path / "srun.log").read_text().split() if "gres" in word][-1] == request_


@pytest.mark.parametrize("keeps", ["cat", "tail -c 200"], ids=["whole", "only its end"])
def test_a_jobs_runs_are_gathered_however_its_report_arrives(tmp_path, keeps):
    """Only the end of a report of over a megabyte is kept, and SLURM_LABELIO would number its lines."""
    dist = build(tmp_path, case("kernel_only"), "--runtime", "system")
    srun = tmp_path / "srun"
    srun.write_text(
        "#!/bin/bash\nset -o pipefail\nwhile [[ $1 = -* ]]; do shift; done\n"
        f'"$@" | sed "s/^/${{SLURM_LABELIO:+0: }}/" | {keeps}\n'
    )
    srun.chmod(0o755)
    env = {"PATH": f"{tmp_path}:/usr/bin", "SLURM_LABELIO": 1}
    words = [dist, "--slurm", "--gpu", "gfx90a", *launcher("gfx90a", tmp_path / "log", CPU_VERSION)]
    assert [run["device"]["target"][:6] for run in verify(*words, env=env, cwd=tmp_path).runs] == ["gfx90a"]
