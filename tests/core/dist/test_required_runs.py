"""The matrix, verify and the gate agree on the GPU runs that a dist needs."""

import json
import random

import pytest

from kit.cases import GPUS, case
from kit.programs import PYTHON
from kit.projects import write_config
from kit.store import made_once
from kit.verifying import CPU_VERSION, launcher, verify
from kit.wheels import KERNEL, compile_library, compile_module, library, write_wheel

RUNNERS = {gpu: f"has-{gpu}" for gpu in GPUS}
GPU_TEST = {"run": "true", "needs": "gpu"}
RULES = {
    "libraries": [{"match": "libkernels.so*"}, {"match": "libtables.so*"}],
    "components": [
        {"name": name, "libraries": [f"lib{name}.so*"], "devel": [f"include/{name}.h", f"lib/lib{name}.so"]}
        for name in ["kernels", "tables"]
    ],
}


def make_inputs(work):
    """A ROCm tree of two small libraries, one with a kernel and one with no HIP, and wheels that use them."""
    lib = work / "rocm/lib"
    source = KERNEL + "int kernels() { return launch(); }"
    kernels = compile_library(lib / "libkernels.so.1", source, "-Wl,-soname,libkernels.so.1", gpus=GPUS)
    library(lib, "libtables.so.1", "int tables() { return 7; }")
    (lib / "libkernels.so").symlink_to(kernels.name)
    (work / "rocm/include").mkdir()
    (work / "rocm/include/kernels.h").write_text("int kernels();\n")
    write_wheel(work, "user", compile_module(work, "int kernels();", "kernels()", kernels, f"-Wl,-rpath,{lib}"))
    caller = compile_module(work, 'extern "C" int hipInit(unsigned);', "hipInit(0)", "-lamdhip64")
    write_wheel(work, "caller", caller)


@pytest.fixture(scope="module")
def inputs():
    return made_once("inputs/required-runs", make_inputs)


@pytest.fixture(scope="module")
def packages(inputs):
    return {
        "kernel_only": {"wheel": case("kernel_only")},
        "cpu_only": {"wheel": case("cpu_only")},
        "caller": {"wheel": inputs / "caller-*.whl"},
        "user": {"wheel": inputs / "user-*.whl", "runtime": "depend"},
        "kernels": {"name": "kernels", "components": ["kernels"]},
        "headers": {"name": "headers", "components": ["kernels-devel"]},
        "tables": {"name": "tables", "components": ["tables"]},
    }


class Project:
    """The host's HIP is left out of the packages, which keeps them small."""

    def __init__(self, rockpack, folder, rocm, packages):
        self.rockpack, self.folder, self.rocm, self.packages = rockpack, folder, rocm, packages

    def configure(self, names, tests=(), runners=RUNNERS, exclude=(), **keys):
        write_config(
            self.folder,
            *(self.packages[name] for name in names),
            rocm=self.rocm,
            python=PYTHON,
            rules=RULES,
            exclude=["libamdhip64.so*", *exclude],
            verify={"tests": tests, "runners": runners},
            channels={"lab": {"url": "lab", "accept_emulated": True}},
            **keys,
        )

    def build(self, *names, **keys):
        self.configure(names, **keys)
        self.rockpack("build", "--verify", "load")

    def jobs(self):
        return json.loads(self.rockpack("matrix", "dist").stdout)["include"]

    def runs(self):
        """Each package's name and GPU in the matrix."""
        return {(file.split("-")[0], job["gpu"]) for job in self.jobs() for file in job["files"]}

    def rows(self):
        status = self.rockpack("status", "dist", "--to", "lab", "--json", status=(0, 5))
        return json.loads(status.stdout)["rows"]

    def held(self):
        return {row["name"] for row in self.rows() if not row["released"]}

    def verify(self, gpu, *files):
        stand_in = launcher(gpu, self.folder / "gpu.log", CPU_VERSION)
        verify(*(f"dist/{file}" for file in files), "--gpu", gpu, *stand_in, cwd=self.folder)

    def run_jobs(self):
        for job in self.jobs():
            self.verify(job["gpu"], *job["files"])


@pytest.fixture
def project(rockpack, tmp_path, inputs, packages):
    return Project(rockpack, tmp_path, inputs / "rocm", packages)


NEEDS_A_RUN = pytest.mark.parametrize(
    ("name", "keys", "gpu"),
    [("cpu_only", {"tests": [GPU_TEST]}, "any"), ("kernels", {"gpus": ["gfx90a"]}, "gfx90a")],
    ids=["a GPU test without HIP", "a runtime alone"],
)


@NEEDS_A_RUN
def test_what_the_gate_waits_for_gets_a_job(project, name, keys, gpu):
    project.build(name, runners={"gfx90a": "big"}, **keys)
    assert [(row["gpu"], row["verdict"]) for row in project.rows()] == [(gpu, "not_run")]
    assert project.runs() == {(name, "gfx90a")}
    project.run_jobs()
    assert project.held() == set()


@NEEDS_A_RUN
def test_with_no_runner_it_gets_a_warning(rockpack, project, name, keys, gpu):
    project.build(name, runners={}, **keys)
    result = rockpack("matrix", "dist")
    assert f"no runner for GPU {gpu}" in result.stderr
    assert json.loads(result.stdout)["include"] == []


def test_runtime_and_devel_get_no_job_beside_their_dependent(project):
    project.build("kernels", "headers", "user", gpus=["gfx90a"], tests=[GPU_TEST])
    assert project.runs() == {("user", "gfx90a")}
    project.run_jobs()
    assert project.held() == set()


def test_a_runtime_that_a_gpu_test_names_needs_its_own_run(project, tmp_path):
    project.build("kernels", "user", gpus=["gfx90a"], tests=[GPU_TEST | {"packages": ["kernels"]}])
    project.verify("gfx90a", *(path.name for path in tmp_path.glob("dist/user-*.whl")))
    assert {row["name"]: row["verdict"] for row in project.rows()} == {"kernels": "not_run", "user": "held"}
    assert ("kernels", "gfx90a") in project.runs()
    project.run_jobs()
    assert project.held() == set()


@pytest.mark.parametrize(("name", "tests"), [("caller", []), ("kernel_only", []), ("cpu_only", [GPU_TEST])])
def test_a_package_for_any_gpu_gets_no_job_on_an_nvidia_runner(project, name, tests):
    project.build(name, tests=tests, runners={"sm_90": "green", "gfx90a": "red"})
    assert project.runs() == {(name, "gfx90a")}


@pytest.mark.parametrize(("name", "exclude"), [("tables", []), ("user", ["libkernels.so*"])])
def test_a_package_without_hip_needs_no_run_though_the_build_names_a_gpu(rockpack, project, name, exclude):
    project.build(name, gpus=["gfx90a"], exclude=exclude)
    assert [(row["gpu"], row["verdict"]) for row in project.rows()] == [("none", "passed")]
    result = rockpack("matrix", "dist")
    assert json.loads(result.stdout)["include"] == [] and "no runner" not in result.stderr


def random_project(seed):
    generator = random.Random(seed)
    gpus = generator.choice([[], [], ["gfx90a"], list(GPUS)])
    # An application with no device code cannot be built for a named GPU.
    choices = ["kernel_only", "user", "kernels", "headers", "tables", *([] if gpus else ["cpu_only", "caller"])]
    names = set(generator.sample(choices, generator.randint(1, 2)))
    if names & {"user", "headers"}:
        names.add("kernels")
    tests = []
    for number in range(generator.randint(0, 2)):
        test = {"name": f"test{number}", "run": "true", "needs": generator.choice(["cpu", "gpu", "gpu"])}
        tests.append(test | generator.choice([{}, {"packages": [generator.choice(sorted(names))]}]))
    return sorted(names), {"tests": tests, **({"gpus": gpus} if gpus else {})}


@pytest.mark.parametrize("seed", range(32))
def test_the_matrix_has_just_the_jobs_that_the_gate_waits_for(project, seed):
    names, keys = random_project(seed)
    print(names, keys)
    project.build(*names, **keys)
    waiting = {(row["file"], row["gpu"]) for row in project.rows() if row["verdict"] == "not_run"}
    jobs = project.jobs()
    assert bool(jobs) == bool(project.held())
    for job in jobs:
        assert job["files"]
        for file in job["files"]:
            assert {(file, job["gpu"]), (file, "any")} & waiting
    project.run_jobs()
    assert project.held() == set()
