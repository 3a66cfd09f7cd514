"""Random histories of two channels. After each step, pull has to agree with uv, and now and then with pip.

`rocm` is split by GPU. `torch` needs it, `vision` pins `torch`, and `app` needs some of all three. A later
release of `torch` or `vision` never pins an earlier one than its predecessor did, so each question has one
best answer, whatever order an installer decides in.
"""

import json
import random
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from kit.installers import build_pure, by_pip, by_pull, by_uv, newer_python
from kit.programs import PYTHON, ROCKPACK, run
from kit.projects import write_config
from kit.releases import KERNEL_FAILED, audit, folder_files, record_run
from kit.splitting import GPUS, kernel_wheel

NAMES = ["rocm", "torch", "vision", "app"]
# The second floor is above that of the machines which these tests run on.
FLOORS = [17, 39]


@dataclass
class Channel:
    folder: Path
    yanked: set = field(default_factory=set)  # Each is a name and a version.
    failed: set = field(default_factory=set)


class History:
    def __init__(self, folder, key, seed, questions):
        self.questions = questions  # After each step.
        self.folder, self.key, self.random = folder, key, random.Random(seed)
        self.staging, self.release = Channel(folder / "staging"), Channel(folder / "release")
        policy = {"require": "static", "keep_gpus": False}
        write_config(folder, channels={name: {"url": name, **policy} for name in ["staging", "release"]})
        self.versions = {name: [] for name in NAMES}
        self.pinned = {"torch": 0, "vision": 0}
        self.torch_limit = self.random.choice(["==", "==", ">="])
        self.gpus = {}
        self.seen = Counter()

    def rockpack(self, *words, status=0):
        return run(ROCKPACK, *words, cwd=self.folder, status=status)

    def send(self, name, version, *words, status=0):
        return self.rockpack(
            "publish", f"{name}-{version}", "--to", "staging", "--key", self.key, *words, status=status
        )

    def listed(self, channel):
        releases = json.loads(self.rockpack("list", "--from", channel.folder, "--json").stdout)["releases"]
        return [(each["name"], each["version"]) for each in releases]

    def some_channel(self):
        return self.release if self.release.folder.exists() and self.random.random() < 0.3 else self.staging

    def next_pin(self, name, needed):
        self.pinned[name] = self.random.choice([len(self.versions[needed]) - 1] * 3 + [self.pinned[name]])
        return self.versions[needed][self.pinned[name]]

    def requirements_of(self, name):
        if name == "torch":
            return [f"rocm{self.torch_limit}{self.next_pin(name, 'rocm')}"]
        if name == "vision":
            return [f"torch=={self.next_pin(name, 'torch')}"]
        some = {each: self.random.choice(self.versions[each]) for each in NAMES[:3]}
        limits = [
            f"rocm=={some['rocm']}",
            f"torch<={some['torch']}",
            f"rocm<={some['rocm']}; python_version < '3.12'",
        ]
        return self.random.sample([self.random.choice(limits), "vision"], 2)

    def publish(self, name=None):
        is_first = name is not None
        name = name or self.random.choice(NAMES)
        version = f"1.0.dev{len(self.versions[name])}"
        dist = self.folder / f"{name}-{version}"
        if name == "rocm":
            self.gpus[version] = GPUS if is_first else self.random.sample(GPUS, self.random.randint(2, 3))
            flags = ["--split-gpus", "--gpu", ",".join(self.gpus[version]), "--runtime", "system"]
            self.rockpack(
                "build",
                kernel_wheel(self.folder / "in", name, version),
                *flags,
                "--verify",
                "static",
                "-o",
                dist,
            )
        else:
            pythons = self.random.choice([["cp311", "cp312"]] * 3 + [["cp311"], ["cp312"]])
            floor = self.random.choices(FLOORS, [4, 1])[0]
            tags = tuple(f"{each}-{each}-manylinux_2_{floor}_x86_64" for each in pythons)
            limit = (
                "Requires-Python: >=3.12\n"
                if name == "vision" and not is_first and self.random.random() < 0.2
                else ""
            )
            if name != "torch" or is_first:
                tags = ("py3-none-any",)
            build_pure(dist, name, version, *self.requirements_of(name), tags=tags, metadata=limit)
        self.versions[name].append(version)
        self.send(name, version)
        return self.staging

    def yank(self):
        channel = self.some_channel()
        name, version = self.random.choice(
            [each for each in self.listed(channel) if each[1] != "1.0.dev0"] or [("", "")]
        )
        if name:
            gpu = (
                ["--gpu", self.random.choice(self.gpus[version])]
                if name == "rocm" and self.random.random() < 0.6
                else []
            )
            result = self.rockpack(
                "yank", f"{name}=={version}", *gpu, "--from", channel.folder, "--json", status=(0, 1)
            )
            files = json.loads(result.stdout)["packages"] if result.returncode == 0 else []
            assert files or (gpu and " for gfx" in result.stderr), result.stderr
            channel.yanked |= {(each["name"], each["version"]) for each in files}
            self.seen["yank"] += 1
        return channel

    def fail(self):
        name, version = self.random.choice(self.listed(self.staging))
        if (name, version) in self.staging.yanked or any(
            each[1] == version and each[0].startswith(name) for each in self.staging.failed
        ):
            return self.staging
        gpu = self.random.choice(self.gpus[version]) if name == "rocm" else ""
        failing = f"rocm-device-{gpu}" if gpu else name
        check = KERNEL_FAILED if gpu else ("imports", "load", "failed")
        dist = self.folder / f"{name}-{version}"
        if (dist / "superseded").exists() or not list(
            self.staging.folder.glob(f"simple/{failing}/*-{version}-*.whl")
        ):
            return self.staging
        record_run(dist, failing, gpu, check)
        self.send(name, version, status=(1, 5))
        self.staging.failed.add((failing, version))
        self.seen["failure"] += 1
        return self.staging

    def supersede(self):
        listed = self.listed(self.staging)
        for failing, version in sorted(self.staging.failed):
            name, _, gpu = failing.partition("-device-")
            if (name, version) not in listed or not list(
                self.staging.folder.glob(f"simple/{failing}/*-{version}-*.whl")
            ):
                continue
            record_run(self.folder / f"{name}-{version}", failing, gpu)
            (self.folder / f"{name}-{version}/superseded").touch()
            if (
                self.send(
                    name, version, "--supersede", f"{gpu or 'none'}=a loose cable", status=(0, 1)
                ).returncode
                == 0
            ):
                self.staging.failed.remove((failing, version))
                self.seen["supersession"] += 1
            break
        return self.staging

    def promote(self):
        name, version = self.random.choice(self.listed(self.staging))
        machine = self.some_machine()
        installed_before = self.by_uv(self.staging, f"{name}=={version}", *machine)
        words = [
            "--from",
            "staging",
            "--to",
            "release",
            "--key",
            self.key,
            "--supersede",
            f"none,{','.join(GPUS)}=a cable",
        ]
        result = self.rockpack("promote", f"{name}=={version}", *words, status=(0, 1, 5))
        assert result.returncode != 1 or "yanked" in result.stderr, result.stderr
        is_whole = installed_before and not set(installed_before.items()) & self.withdrawn(self.staging)
        if is_whole and not self.release.yanked and not self.staging.failed:
            assert result.returncode == 0, result.stdout + result.stderr
            assert self.by_uv(self.release, f"{name}=={version}", *machine)
            self.seen["promotion"] += 1
        return self.release if self.release.folder.exists() else self.staging

    def prune(self):
        channel = self.some_channel()
        words = ["prune", "--from", channel.folder, "--keep", self.random.randint(1, 2), "--json"]
        report = json.loads(self.rockpack(*words, "--dry-run").stdout)
        kept = sorted(
            {f"{each['name']}=={each['version']}" for each in report["kept"] if each["name"] in NAMES[1:]}
        )
        questions = [(wanted, *self.some_machine(), floor) for wanted in kept for floor in FLOORS]
        questions += [(name, *self.some_machine(), self.random.choice(FLOORS)) for name in NAMES]
        before = [self.by_uv(channel, *each) for each in questions] if report["pruned"] else []
        self.rockpack(*words)
        for question, answer in zip(questions, before, strict=False):
            assert self.by_uv(channel, *question) == answer, question
        self.seen["pruned file"] += len(report["pruned"])
        return channel

    def some_machine(self):
        return self.random.choice(GPUS), self.random.choice([PYTHON, newer_python()])

    def withdrawn(self, channel):
        return channel.yanked | channel.failed

    def by_uv(self, channel, wanted, gpu, python, floor=None):
        """pull adds the device package by itself. Other installers have to be asked for it."""
        platform = (f"--python-platform=x86_64-manylinux_2_{floor}",) if floor else ()
        return by_uv(
            channel.folder,
            wanted,
            f"rocm-device-{gpu}",
            python=python,
            flags=("--prerelease=allow", *platform),
        )

    def check(self, channel, asks_pip):
        audit(folder_files(channel.folder))
        for name in self.random.sample(NAMES, self.questions):
            gpu, python = self.some_machine()
            python = newer_python() if asks_pip else python
            answer = by_pull(channel.folder, self.key.with_suffix(".pub"), name, "--gpu", gpu, python=python)
            assert answer == self.by_uv(channel, name, gpu, python), (name, gpu, python)
            assert not set((answer or {}).items()) & self.withdrawn(channel)
            self.seen["answer" if answer else "no answer"] += 1
            if asks_pip:
                wanted = f"rocm[device-{gpu}]" if name == "rocm" else name
                assert answer == by_pip(channel.folder, wanted, f"rocm-device-{gpu}"), (name, gpu)

    def run(self, rounds):
        """Each round has every kind of step, in a random order, and then a prune."""
        for name in NAMES:
            self.publish(name)
        actions = [self.publish] * 5 + [self.yank, self.fail, self.supersede, self.promote]
        for _ in range(rounds):
            for action in [*self.random.sample(actions, len(actions)), self.prune]:
                print(action.__name__)
                self.check(action(), asks_pip=action == self.yank)
        return self.seen


def test_a_short_history(key, tmp_path):
    seen = History(tmp_path, key, 1, questions=1).run(2)
    assert all(
        seen[each] for each in ["yank", "failure", "supersession", "promotion", "pruned file", "answer"]
    ), seen


@pytest.mark.full
@pytest.mark.parametrize("seed", range(3, 7))
def test_longer_histories(key, tmp_path, seed):
    assert History(tmp_path, key, seed, questions=3).run(5)["answer"] > 50
