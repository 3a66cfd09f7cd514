"""No false pass under damage to the user's own side of PyTorch and llama.cpp, with no test configured.

Run it with -s to see the counts.
"""

import configparser
import random
import re
import shutil
from collections import Counter
from pathlib import Path

import pytest

from kit.damage import UnpackedWheel
from kit.programs import only, run
from kit.projects import write_config
from kit.rocm7 import GGML_OPERATIONS, STACK_CONFIG, cluster_root, llama_package, on_stand_in
from kit.torch_wheel import OWN_KERNELS, requirement_wheels, torch_wheel
from kit.verifying import Report
from kit.wheels import unzip

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

GPU = "gfx1100"
SEED = 23
# What breaks one of these has to fail `verify`. An operation may use a file that nothing else does.
MUST_BE_CAUGHT = {"import", "entry point", "launch"}
TORCH_OPERATIONS = """
import torch, torch.onnx, torch.utils.benchmark, torch.utils.model_dump as dump, torch.utils.cpp_extension
model = torch.nn.Sequential(torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4))
optimizer = torch.optim.Adam(model.parameters())
model(torch.randn(2, 3, 8, 8)).sum().backward(); optimizer.step(); dump.get_inline_skeleton()
"""


class Campaign(UnpackedWheel):
    """Each use is its kind and a command for a machine without ROCm."""

    def __init__(self, wheel, work, path=""):
        super().__init__(wheel, work)
        self.path = f"PYTHONPATH={self.tree}:{path}"
        self.random = random.Random(SEED)
        self.uses, self.sound, self.files, self.kernels = {}, {}, {}, {}

    def use(self, name, *wrapper):
        (self.work / "log").unlink(missing_ok=True)
        user = [*on_stand_in(cluster_root(), self.work, GPU, self.work / "log"), self.path]
        return run(*user, *wrapper, "python3", "-B", "-c", self.uses[name][1], status=None, may_crash=True)

    def add(self, kind, name, code, status=0):
        """A file or a kernel belongs to the first use that needs it."""
        self.uses[name], self.sound[name] = (kind, code), status
        result = self.use(name, "strace", "-f", "-z", "--seccomp-bpf", "-o", "trace", "-e", "trace=openat")
        assert result.returncode == status, result.stderr
        for found in re.findall(f'"({self.tree}/[^"]*)"', (self.work / "trace").read_text()):
            if (path := Path(found).resolve()).is_file():
                self.files.setdefault(path, name)
        log = (self.work / "log").read_text() if kind == "launch" else ""
        for kernel in re.findall(r"^dispatch (\S+)", log, re.MULTILINE):
            self.kernels.setdefault(kernel, name)

    def command(self, name, *words):
        """Runs the wheel's script, or does what pip's script for the entry point would."""
        for script in self.tree.glob(f"*.data/scripts/{name}"):
            return f"import sys; sys.argv = {[name, *words]!r}; exec(open('{script}').read())"
        return (
            f"import sys, importlib.metadata as m; sys.argv = {[name, *words]!r}\n"
            f"(command,) = m.entry_points(group='console_scripts', name={name!r}); sys.exit(command.load()())"
        )

    def file_damages(self, label, is_wanted, count):
        paths = sorted(path for path, use in self.files.items() if is_wanted(path, self.uses[use][0]))
        for path in self.random.sample(paths, min(count, len(paths))):
            sound = path.read_bytes()
            data = self.random.choice([None, sound[: len(sound) // 2], b"\xff(" + sound])
            yield label, path, data, self.files[path]

    def entry_point_damages(self, names):
        points = configparser.ConfigParser(delimiters="=")
        path = only(self.tree, "*.dist-info/entry_points.txt")
        points.read_string(text := path.read_text())
        for name in names:
            target = points["console_scripts"][name]
            for wrong in [target.replace(":", "_old:"), target + "2"]:
                changed = re.sub(f"^({name} *= *).*", rf"\g<1>{wrong}", text, flags=re.MULTILINE)
                yield "entry point", path, changed.encode(), name

    def kernel_damages(self, library, count):
        """The kernel gets another name in the device code, and keeps its own in the host's."""
        section = re.search(r"\.hip_fatbin +\w+ +\w+ (\w+) (\w+)", run("readelf", "-SW", library).stdout)
        start, end = int(section[1], 16), int(section[1], 16) + int(section[2], 16)
        sound = library.read_bytes()
        own = sorted(name for name in self.kernels if name.encode() in sound[start:end])
        for name in self.random.sample(own, count):
            code = sound[start:end].replace(name.encode(), b"_Y" + name[2:].encode())
            yield "kernel", library, sound[:start] + code + sound[end:], self.kernels[name]

    def judge(self, rockpack7, damages, least):
        def verify():
            words = ["verify", self.packed(), "--level", "dispatch", "--gpu", GPU, "--json"]
            return rockpack7(self.work, *words, "--cache-dir", "cache", status=None)

        assert (sound := verify()).returncode == 0, sound.stderr
        counts, missed = Counter(), []
        for label, path, data, name in damages:
            kind, outcome = self.uses[name][0], "harmless"
            with self.damaged(path, data):
                if self.use(name).returncode != self.sound[name]:
                    result = verify()
                    checks = Report(result).run["checks"] if result.returncode == 3 else []
                    failed = [check["name"] for check in checks if check["outcome"] == "failed"]
                    # A file that cannot even be read stops verify with an error, and no evidence.
                    failed += ["reading"] * (result.returncode == 1 and path.name in result.stderr)
                    outcome = f"broke {kind}, " + (f"caught by {failed[0]}" if failed else "missed")
                    missed += [f"{path}: {result.stderr}"] * (not failed and kind in MUST_BE_CAUGHT)
            print(label, path.relative_to(self.tree), outcome, flush=True)
            counts[label, outcome] += 1
        print(
            *(f"{label}, {outcome}: {count}" for (label, outcome), count in sorted(counts.items())), sep="\n"
        )
        assert missed == [] and counts.total() >= least


def is_data(path):
    return (
        path.suffix != ".py"
        and ".so" not in path.name
        and ".libs" not in str(path)
        and "dist-info" not in str(path)
    )


def test_pytorch(rockpack7, tmp_path):
    flags = ["--gpu", GPU, "--verify", "static", "--no-cache", "--compression", "fast"]
    (tmp_path / "rockpack.yaml").write_text(STACK_CONFIG)
    rockpack7(tmp_path, "build", shutil.copy(torch_wheel(), tmp_path), *flags)
    for wheel in requirement_wheels().glob("*.whl"):
        unzip(wheel, tmp_path / "requirements")
    campaign = Campaign(only(tmp_path, "dist/*.whl"), tmp_path, tmp_path / "requirements")
    for name in ["torch", "torchgen", "functorch"]:
        campaign.add("import", name, f"import {name}")
    for name in ["torchrun", "torchfrtrace"]:
        campaign.add("entry point", name, campaign.command(name, "--help"))
    campaign.add("operation", "operations", TORCH_OPERATIONS)
    library = campaign.tree / "torch/lib/libtorch_hip.so"
    for name in OWN_KERNELS:
        campaign.add("launch", name, f"import torch; torch.ops.rocm.operate('{name}')")

    damages = [
        *campaign.file_damages("Python", lambda path, kind: path.suffix == ".py" and kind == "import", 14),
        *campaign.file_damages(
            "Python", lambda path, kind: path.suffix == ".py" and kind == "entry point", 6
        ),
        *campaign.file_damages("Python", lambda path, kind: path.suffix == ".py" and kind == "operation", 3),
        *campaign.file_damages("data", lambda path, kind: is_data(path), 3),
        *campaign.entry_point_damages(["torchrun", "torchfrtrace"]),
        *campaign.kernel_damages(library, 4),
    ]
    campaign.judge(rockpack7, damages, 34)


def test_llama_cpp(rockpack7, tmp_path):
    write_config(tmp_path, llama_package(), gpus=[GPU])
    rockpack7(tmp_path, "build", "--verify", "static", "--no-cache", "--compression", "fast")
    (tmp_path / "rockpack.yaml").unlink()
    campaign = Campaign(only(tmp_path, "dist/*.whl"), tmp_path)
    commands = ["llama-cli", "llama-server", "llama-completion", "llama-bench"]
    for name in commands:
        campaign.add("entry point", name, campaign.command(name, "--help"))
    for name in GGML_OPERATIONS:
        # The stand-in computes nothing, so the results are wrong. A launch that fails aborts.
        campaign.add(
            "launch", name, campaign.command("test-backend-ops", "-b", "ROCm0", "-o", name), status=1
        )

    def is_own_library(path, kind):
        return re.match("lib(ggml|llama|mtmd)", path.name)

    def damages():
        for name in commands:
            script = only(campaign.tree, f"*.data/scripts/{name}")
            yield "Python", script, script.read_bytes().replace(b"import signal", b"import signals"), name
            yield "entry point", only(campaign.tree, f"*/bin/{name}"), None, name
        yield from campaign.file_damages("library", is_own_library, 6)
        backend = only(campaign.tree, "**/libggml-hip.so")
        yield "library", backend, None, GGML_OPERATIONS[0]
        yield from campaign.kernel_damages(backend, 12)

    campaign.judge(rockpack7, damages(), 27)
