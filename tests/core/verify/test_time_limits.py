"""A run that is cut short keeps what has failed, and passes nothing that it did not finish."""

import json
import signal
import subprocess

import pytest

from kit.cases import case
from kit.programs import PYTHON, ROCKPACK, wait_until
from kit.verifying import CPU_VERSION, build, launcher, stored_evidence, write_config

WAIVED = ["--waive", "gfx90a=the runner timed out"]


def hanging(folder, needs):
    return {"name": "hangs", "run": ["sh", "-c", f"touch {folder}/began; sleep 60"], "needs": needs}


def cut_short(folder, how, *tests):
    write_config(folder, verify={"tests": tests})
    dist = build(folder, case("kernel_only"), "--runtime", "system", "--gpu", "gfx90a")
    words = [ROCKPACK, "verify", dist, "--python", PYTHON, *launcher("gfx90a", folder / "log", CPU_VERSION)]
    with subprocess.Popen(words, cwd=folder, stderr=subprocess.DEVNULL) as process:
        wait_until((folder / "began").exists)
        process.send_signal(how)
    return dist


def row_of(rockpack, *words, status=5):
    (row,) = json.loads(rockpack("status", "dist", "--json", *words, status=status).stdout)["rows"]
    return row


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("needs", ["cpu", "dispatch", "gpu"])
def test_a_failure_before_the_limit_cannot_be_waived(rockpack, tmp_path, needs, how):
    dist = cut_short(
        tmp_path, how, {"name": "wrong", "run": "false", "needs": needs}, hanging(tmp_path, needs)
    )
    row = row_of(rockpack, *WAIVED)
    assert row["verdict"] == "failed" and "test: wrong" in row["reason"]
    assert len(stored_evidence(dist)) == 2, "the build's run, and the last state of this one"


def test_the_levels_that_ended_count_and_the_one_under_way_does_not(rockpack, tmp_path):
    cut_short(tmp_path, signal.SIGKILL, hanging(tmp_path, "gpu"))
    write_config(tmp_path, channels={"channel": {"url": "channel", "accept_emulated": True}})
    row = row_of(rockpack, "--waive", "test:hangs=it hangs")
    assert row["verdict"] == "not_run" and "was stopped before this level ended" in row["reason"]
    assert row_of(rockpack, *WAIVED, status=0)["verdict"] == "waived"


def test_a_slurm_job_that_reaches_its_limit_still_reports_its_failure(rockpack, tmp_path):
    write_config(tmp_path, verify={"tests": [{"run": "false", "needs": "gpu"}, hanging(tmp_path, "gpu")]})
    dist = build(tmp_path, case("kernel_only"), "--runtime", "system", "--gpu", "gfx90a")
    srun = tmp_path / "bin/srun"
    srun.parent.mkdir()
    srun.write_text(
        '#!/bin/sh\nwhile [ "${1#--}" != "$1" ]; do shift; done\n"$@" &\n'
        "until [ -e began ]; do sleep 0.05; done\nkill -KILL $!\nexit 143\n"
    )
    srun.chmod(0o755)
    words = ["--slurm", "--python", PYTHON, *launcher("gfx90a", tmp_path / "log", CPU_VERSION)]
    result = rockpack("verify", dist, *words, env={"PATH": f"{srun.parent}:/usr/bin:/bin"}, status=3)
    assert "failed on gfx90a" in result.stdout
