"""The action's own steps, run as GitHub's runner would."""

import hashlib
import json
import os
import re
import shlex
import shutil
import ssl
import xml.etree.ElementTree as ElementTree
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest
import yaml
from markdown_it import MarkdownIt

from kit.amazon import make_kms_key, running_moto
from kit.cases import case
from kit.clients import client, environment_of, pip_install
from kit.github import ACTION, run_action
from kit.minio import running_minio
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.releases import as_hip, build_wheel, night
from kit.sandbox import EMULATOR, stand_in_gpu
from kit.store import BUILD, SOURCE, made_once
from kit.wheels import KERNEL, compile_module, library, write_wheel

PASSES, ABORTS, HANGS, NO_RUNNER = GPUS = ("gfx90a", "gfx1030", "gfx908", "gfx906")
HOSTILE = "<img src=x> | [link](https://example.org) *bold* `code` ##[error]x"
SELFTEST = f"""
import os, time
print("::error::from a test\\n" + {HOSTILE!r}, flush=True)
if os.environ["ROCKPACK_GPU"].split(":")[0] == "{ABORTS}": os.abort()
if os.environ["ROCKPACK_GPU"].split(":")[0] == "{HANGS}": time.sleep(600)
"""
CONFIG = f"""
schema: 1
runtime: system
each_gpu: true
packages: [{{wheel: build/*.whl}}]
verify:
  tests: [{{name: {json.dumps(HOSTILE)}, run: python -m demo.selftest, needs: gpu, timeout: 8s}}]
  runners: {{{PASSES}: [self-hosted, mi250], {ABORTS}: w6800, {HANGS}: mi100}}
channels:
  nightly: {{url: "s3://${{BUCKET}}/nightly", accept_emulated: true}}
"""
WORKFLOW = yaml.safe_load((SOURCE / "examples/workflows/release.yml").read_text())


def rendered(markdown):
    html = MarkdownIt("commonmark", {"xhtmlOut": True}).enable("table").render(markdown)
    return ElementTree.fromstring(f"<body>{html}</body>")


def rows_of(table):
    return [["".join(cell.itertext()) for cell in row] for row in table.iter("tr")]


@pytest.fixture
def workspace(tmp_path):
    folder = tmp_path / "workspace"
    folder.mkdir()
    return folder


def demo_module():
    def make(work):
        module = compile_module(work, KERNEL, "launch()", gpus=GPUS)
        (work / "module").write_bytes(module)

    return (made_once("inputs/kernel", make) / "module").read_bytes()


def verify_on(gpu, job):
    launcher = [*stand_in_gpu(gpu, job / "gpu.log", EMULATOR), "EMULATE_PROBE=1"]
    return {"mode": "verify", "gpus": gpu, "python": PYTHON, "launcher": shlex.join(map(str, launcher))}


@pytest.mark.full
def test_a_release_with_cells_that_abort_hang_and_have_no_runner(tmp_path, rockpack):
    def checkout(name, *artifacts):
        folder = tmp_path / name
        folder.mkdir()
        (folder / "rockpack.yaml").write_text(CONFIG)
        for artifact in artifacts:
            shutil.copytree(tmp_path / artifact, folder / "dist", dirs_exist_ok=True)
        return folder

    with running_minio(tmp_path / "minio") as minio:
        bucket = minio.make_bucket()
        env = {"BUCKET": bucket}

        for gpu in GPUS:
            job = checkout(f"build-{gpu}")
            write_wheel(job / "build", "demo", demo_module(), {"demo/selftest.py": SELFTEST.encode()})
            built = run_action(job, {"mode": "build", "gpus": gpu, "level": "load", "python": PYTHON}, env)
            assert (built.status, built.outputs["verdict"]) == (0, "built"), built.log
            ((file, digest),) = built.json("digests").items()
            assert hashlib.sha256((job / file).read_bytes()).hexdigest() == digest
            shutil.copytree(job / "dist", tmp_path / "dists", dirs_exist_ok=True)

        planned = run_action(checkout("plan", "dists"), {"mode": "matrix"}, env)
        cells = {cell["gpu"]: cell for cell in planned.json("matrix")["include"]}
        assert set(cells) == {PASSES, ABORTS, HANGS}
        assert cells[PASSES]["runner"] == ["self-hosted", "mi250"]

        verified = {}
        for gpu, cell in cells.items():
            job = checkout(cell["name"], "dists")
            verified[gpu] = run_action(
                job, verify_on(gpu, job) | {"files": json.dumps(cell["files"], indent=2)}, env
            )
            for evidence in job.glob("dist/*/evidence"):
                uploaded = tmp_path / "evidence" / evidence.relative_to(job / "dist")
                shutil.copytree(evidence, uploaded, dirs_exist_ok=True)
        assert {gpu: (step.status, step.outputs["verdict"]) for gpu, step in verified.items()} == {
            PASSES: (0, "passed"),
            ABORTS: (3, "failed"),
            HANGS: (3, "failed"),
        }, verified[PASSES].log
        ((name, _, message),) = verified[ABORTS].commands
        assert name == "error" and "SIGABRT" in message
        assert "from a test" in verified[ABORTS].log

        rockpack("keygen", "release")
        key = (tmp_path / "release.key").read_text()
        job = checkout("publish", "dists", "evidence")
        published = run_action(job, {"mode": "publish", "to": "nightly", "key": key}, env | minio.env)
        assert (published.status, published.outputs["verdict"]) == (5, "held"), published.log
        assert published.json("files") == [f"dist/{file}" for file in cells[PASSES]["files"]]
        assert sorted(name for name, _, _ in published.commands) == ["error", "error", "warning"]
        assert key.splitlines()[1] not in published.log + published.summary
        assert {key.split("/")[1] for key in minio.keys(bucket) if key.endswith(".whl")} == {PASSES}
        pip_install(
            tmp_path / "venv", "--index-url", f"{minio.endpoint}/{bucket}/nightly/{PASSES}/simple", "demo"
        )

        run(ROCKPACK, "inspect", "dist", "--html", "report.html", cwd=job, env=env)
        overview = (job / "report.html").read_text().split("<nav>")[1].split("</nav>")[0]
        assert re.search(rf"{PASSES}\S* \(emulated\) passed", overview)
        assert re.search(rf"{HANGS}\S* \(emulated\) timed out", overview)

        page = rendered(published.summary)
        (heading, marks), (_, *held) = map(rows_of, page.iter("table"))
        assert dict(zip(heading[1:], marks[1:], strict=True)) == {
            PASSES: "✅ passed",
            ABORTS: "❌ failed",
            HANGS: "❌ timed out",
            NO_RUNNER: "⏸️ not run",
        }
        reasons = {gpu: reason for _, gpu, reason in held}
        assert "SIGABRT" in reasons[ABORTS] and HOSTILE in reasons[ABORTS]
        assert "timed out" in reasons[HANGS] and "no runner" in reasons[NO_RUNNER]
        assert not {"img", "a", "em", "code"} & {element.tag for element in page.iter()}

        inputs = {"mode": "publish", "to": "nightly", "key": key, "waive": f"{NO_RUNNER}=no card in the lab"}
        assert len(run_action(job, inputs, env | minio.env).json("files")) == 2


@pytest.mark.full
def test_the_nightly_performance_job_fails_a_slower_night(workspace):
    (workspace / "baseline").mkdir()
    inputs = {"config": SOURCE / "examples/workflows/performance.yaml", "baseline": "baseline"}

    def measure(tflops):
        shutil.rmtree(workspace / "dist", ignore_errors=True)
        benchmark = f"print('gemm_tflops: {tflops}'); print('latency_ms: 2')".encode()
        wheel = write_wheel(workspace, "mypkg", demo_module(), {"mypkg/benchmark.py": benchmark})
        flags = f"--gpu {PASSES} --split-gpus --runtime system --verify static"
        run(ROCKPACK, "build", wheel, *flags.split(), cwd=workspace)
        return run_action(workspace, verify_on(PASSES, workspace) | inputs)

    first = measure(40)
    assert first.outputs["verdict"] == "passed", first.log
    run("bash", "-ec", WORKFLOW["jobs"]["performance"]["steps"][-1]["run"], cwd=workspace)
    slower = measure(30)
    assert slower.outputs["verdict"] == "failed" and "gemm_tflops" in slower.commands[0][2]


@contextmanager
def serving_over_tls(folder):
    """Yields the folder's address and the certificate to trust."""
    key, certificate = folder / "tls.key", folder / "tls.crt"
    identity = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    run(
        "openssl",
        "req",
        "-x509",
        "-newkey",
        "ed25519",
        "-nodes",
        *identity,
        "-keyout",
        key,
        "-out",
        certificate,
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"https://127.0.0.1:{server.server_port}", certificate
        finally:
            server.shutdown()


@pytest.mark.full
def test_a_runner_with_no_toolchain_takes_rockpack_from_its_wheel(workspace, tmp_path, rockpack):
    files = {str(ROCKPACK): "bin/", str(BUILD / "libexec"): "libexec"}
    config = {"compression": "fast", "packages": {"name": "rockpack", "version": "1", "files": files}}
    (tmp_path / "rockpack.yaml").write_text(json.dumps(config))
    rockpack("build", "--verify", "static", "-o", "tools")
    wheel = only(tmp_path, "tools/*.whl")
    run(ROCKPACK, "build", case("helper"), "--verify", "static", cwd=workspace)
    bare = tmp_path / "bare"
    bare.mkdir()
    (bare / "python3").symlink_to(PYTHON)
    (bare / "bash").symlink_to("/bin/bash")

    verify = {"mode": "verify", "level": "load"}
    step = run_action(workspace, verify | {"rockpack": "../tools/rockpack-*.whl"}, {"PATH": bare})
    assert step.outputs["verdict"] == "passed", step.log
    with serving_over_tls(wheel.parent) as (address, certificate):
        digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
        download = verify | {"rockpack": f"{address}/{wheel.name}", "rockpack-sha256": digest}
        step = run_action(workspace, download, {"PATH": bare, "SSL_CERT_FILE": certificate, "no_proxy": "*"})
    assert step.outputs["verdict"] == "passed", step.log


def test_the_cache_is_restored_on_a_new_runner(workspace, tmp_path):
    source = 'char table[4 << 20] = {7}; extern "C" int helper() { return table[0]; }'
    link = library(workspace / "lib", "libtable.so.1", source)
    write_wheel(workspace, "demo", compile_module(workspace, 'extern "C" int helper();', "helper()", *link))
    inputs = {"mode": "build", "wheels": "*.whl", "level": "static"}
    first, second = run_action(workspace, inputs), run_action(workspace, inputs)
    assert (first.status, first.restored_cache, second.restored_cache) == (0, False, True), first.log
    (saved,) = (tmp_path / "cache-service").iterdir()
    assert json.loads(run(ROCKPACK, "cache", "--cache-dir", saved, "--json").stdout)["entries"] > 0
    assert first.json("digests") == second.json("digests") != {}
    assert not run_action(workspace, inputs | {"cache": "false"}).restored_cache


@pytest.mark.parametrize("python", ["system", pytest.param("3.8", marks=pytest.mark.full)])
def test_nights_are_signed_in_a_kms_compared_and_pruned(workspace, tmp_path, python):
    path = [str(client("cosign").parent), os.environ["PATH"]]
    if python != "system":
        path.insert(0, str(environment_of(f"python={python}") / "bin"))
    with running_moto(tmp_path) as moto:
        env = moto.env | {"AWS_REGION": "us-east-1", "HOME": tmp_path, "PATH": ":".join(path)}
        key = make_kms_key(moto)
        for number in range(2):
            extra = {f"app/{HOSTILE.replace('/', '')}": b""} if number else {}
            dist = build_wheel(workspace / str(number), "app", version=night(number), extra=extra)
            step = run_action(workspace, {"mode": "publish", "dist": dist, "key": key}, env)
            assert step.outputs["verdict"] == "released", step.log

    step = run_action(workspace, {"mode": "diff", "dist": dist, "from": "channel"}, env)
    assert (step.outputs["verdict"], step.commands) == ("compared", []), step.log
    page = rendered(step.summary)
    assert ["file", *extra, "-", "0 B", "new"] in rows_of(page.find("table"))
    assert not {"img", "a", "em", "code"} & {element.tag for element in page.iter()}

    step = run_action(workspace, {"mode": "prune", "from": "channel", "keep": 1}, env)
    assert rows_of(rendered(step.summary).find("table"))[1:] == [[night(0), "1"]], step.log
    assert night(1) in only(workspace, "channel/simple/app/*.whl").name


def test_the_matrix_needs_only_the_records(workspace, tmp_path):
    dist = as_hip(build_wheel(tmp_path / "dist", "app", native=True), "gfx90a")
    shutil.copytree(dist / "manifest", workspace / "dist/manifest")
    (workspace / "rockpack.yaml").write_text("verify: {runners: {gfx90a: mi250}}")
    step = run_action(workspace, {"mode": "matrix"})
    assert (len(step.json("matrix")["include"]), step.commands) == (1, [])


def wait_for(folder, jobs):
    """Runs the publish job's first step, with `gh` failing if `jobs` is None. Returns its log and outputs."""
    reply = "exit 1" if jobs is None else f"echo {shlex.quote(json.dumps({'jobs': jobs}))}"
    (folder / "gh").write_text(f"#!/bin/sh\n{reply}\n")
    (folder / "gh").chmod(0o755)
    (folder / "output").touch()
    env = {
        "PATH": f"{folder}:/usr/bin",
        "MATRIX": json.dumps({"include": [{}, {}]}),
        "MINUTES": 0,
        "GITHUB_RUN_ID": 1,
        "GITHUB_OUTPUT": folder / "output",
    }
    result = run("bash", "-ec", WORKFLOW["jobs"]["publish"]["steps"][0]["run"], env=env)
    assert result.stderr == ""
    return result.stdout, (folder / "output").read_text()


@pytest.mark.parametrize(
    ("states", "warns"),
    [("completed completed", False), ("completed queued", True), ("completed", True), (None, True)],
)
def test_the_examples_publish_job_stops_waiting_at_its_deadline(tmp_path, states, warns):
    jobs = [
        {"name": f"verify {n}", "status": state, "steps": []}
        for n, state in enumerate((states or "").split())
    ]
    jobs.append({"name": "plan", "status": "completed", "steps": []})
    log, _ = wait_for(tmp_path, jobs if states else None)
    assert ("have not ended" in log) == warns
    assert "verify" not in WORKFLOW["jobs"]["publish"]["needs"]


def test_the_examples_verify_job_keeps_its_evidence_however_it_ends():
    job = WORKFLOW["jobs"]["verify"]
    *_, verify, upload, save = job["steps"]
    assert verify["with"]["mode"] == "verify" and verify["timeout-minutes"] < job["timeout-minutes"]
    # Any other condition skips a step in a job that was cancelled, as one past its time limit is.
    assert [(step["if"], step["uses"].split("@")[0]) for step in (upload, save)] == [
        ("${{ always() }}", "actions/upload-artifact"),
        ("${{ always() }}", "actions/cache/save"),
    ]


@pytest.mark.parametrize(
    ("endings", "may_waive"),
    [
        ("success success", True),
        ("cancelled success", True),
        ("skipped failure", True),
        ("pending pending", True),
        ("", True),
        ("in_progress pending", False),
        ("cancelled failure", False),
        ("failure skipped", False),
        (None, False),
    ],
)
def test_the_example_waives_nothing_while_evidence_may_be_missing(tmp_path, endings, may_waive):
    """`endings` are those of the step that verifies, and of the one that uploads."""

    def described(step, ending):
        if ending in ("pending", "in_progress"):
            return {"name": step["name"], "status": ending, "conclusion": ""}
        return {"name": step["name"], "status": "completed", "conclusion": ending}

    steps = list(map(described, WORKFLOW["jobs"]["verify"]["steps"][-3:], (endings or "").split()))
    jobs = None if endings is None else [{"name": "verify a", "status": "completed", "steps": steps}]
    assert wait_for(tmp_path, jobs)[1] == ("" if may_waive else "evidence=missing\n")
    wait, *_, publish, _ = WORKFLOW["jobs"]["publish"]["steps"]
    assert f"steps.{wait['id']}.outputs.evidence != 'missing' && inputs.waive" in publish["with"]["waive"]


def test_inputs_reach_the_shell_only_through_the_environment(workspace):
    assert all("${{" not in step.get("run", "") for step in ACTION["runs"]["steps"])
    dist = '-x "$(touch pwned)"; `touch pwned`\n::warning::x'
    wheel = write_wheel(workspace / "my wheels", "tiny", None)
    step = run_action(workspace, {"mode": "build", "wheels": wheel, "dist": dist, "level": "static"})
    assert step.status == 0, step.log
    assert (workspace / step.json("files")[0]).parent == workspace / dist
    assert not (workspace / "pwned").exists() and step.commands == []


def test_a_config_mistake_is_annotated_at_its_line_and_stays_text(workspace):
    (workspace / "rockpack.yaml").write_text(f"schema: 1\n{json.dumps(HOSTILE)}: 1\n")
    step = run_action(workspace, {"mode": "build"})
    ((name, properties, message),) = step.commands
    assert (step.status, step.outputs["verdict"], name) == (2, "failed", "error")
    assert "file=rockpack.yaml,line=2,col=1" in properties and HOSTILE in message
    (item,) = rendered(step.summary).iter("li")
    assert "".join(item.itertext()).strip() == f"unknown key '{HOSTILE}'"


@pytest.mark.parametrize(
    "inputs, expected",
    [
        ({"mode": "deploy"}, "must be one of build, matrix, verify, publish"),
        ({"mode": "build", "each-gpu": "yes"}, "true or false"),
        ({"mode": "build", "key": "secret"}, "does not take these inputs: key"),
        ({"mode": "build", "wheels": "absent/*.whl"}, "matches no file"),
        ({"mode": "verify", "files": "a.whl"}, "JSON list"),
        ({"mode": "matrix", "rockpack": "https://127.0.0.1/rockpack.whl"}, "rockpack-sha256"),
        ({"mode": "matrix", "rockpack-sha256": "0" * 64}, "does not have the digest"),
    ],
)
def test_a_wrong_input_is_refused_by_name(workspace, inputs, expected):
    step = run_action(workspace, inputs)
    assert (step.status, step.outputs["verdict"]) == (1, "failed")
    assert expected in step.commands[0][2]


def test_a_pkcs11_key_is_an_address_and_not_a_keys_text(workspace):
    build_wheel(workspace / "dist", "app")
    step = run_action(workspace, {"mode": "publish", "key": "pkcs11:token=absent"})
    assert "cosign" in step.commands[0][2]


def test_actionlint_accepts_the_example_and_its_use_of_the_action(tmp_path):
    (tmp_path / ".git").mkdir()
    workflow = tmp_path / ".github/workflows/release.yml"
    for source, copy in [
        ("examples/workflows/release.yml", workflow),
        ("action.yml", "third_party/rockpack/action.yml"),
    ]:
        (tmp_path / copy).parent.mkdir(parents=True)
        shutil.copy(SOURCE / source, tmp_path / copy)
    (tmp_path / ".github/actionlint.yaml").write_text("self-hosted-runner: {labels: [rocm-builder]}")
    run(client("actionlint"), cwd=tmp_path)
    workflow.write_text(workflow.read_text().replace("level:", "depth:"))
    assert "depth" in run(client("actionlint"), cwd=tmp_path, status=1).stdout


def test_the_reference_names_every_input_and_output():
    page = (SOURCE / "docs/reference/action.md").read_text()
    names = re.findall(r"`([\w-]+)`", " ".join(re.findall(r"^\| (`[^|]*)", page, re.M)))
    assert sorted(names) == sorted([*ACTION["inputs"], *ACTION["outputs"]])


def test_the_example_configs_are_valid(tmp_path):
    shutil.copytree(SOURCE / "examples/workflows", tmp_path, dirs_exist_ok=True)
    write_wheel(tmp_path / "build", "mypkg", None)
    run(ROCKPACK, "check", "performance.yaml", cwd=tmp_path)
    run(ROCKPACK, "check", cwd=tmp_path)
    matrix = run(ROCKPACK, "matrix", cwd=tmp_path)
    assert [job["gpu"] for job in json.loads(matrix.stdout)["include"]] == ["gfx1201", "gfx942"]
    assert "no runner for GPU gfx950-dcgpu" in matrix.stderr
