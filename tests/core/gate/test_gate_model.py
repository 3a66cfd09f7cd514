"""Takes the program through random slips, and keeps a ledger of its own of what was really tested.

The rule: nothing goes out unless those exact bytes, with those siblings and those tests, passed or were
waived, and no failure that is still on record applies to them.
"""

import hashlib
import json
import os
import random
import shutil
from collections import Counter
from dataclasses import dataclass

from kit.pair import ANSWERS, GPU, RIGHT, TEST, WRONG, Pair

SEEDS = range(int(os.environ.get("ROCKPACK_MODEL_SEEDS", "40")))
ON_CPU = {"name": "answer", "run": ANSWERS, "packages": "app"}
# Their names are the same, so that only their definitions tell them apart.
TESTS = [TEST, TEST | {"run": "true"}, TEST | {"run": "false"}, ON_CPU, None]


def digest(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


@dataclass
class Run:
    package: str
    installed: dict  # Digests by name, its own included.
    test: dict | None
    passed: bool
    file: str  # The name of its evidence.

    def is_about(self, packages):
        return self.installed.items() <= packages.items()


def asked_for(configured, promised):
    """The config's test takes the place of a promised one, unless that needs a GPU and it does not."""
    if not configured:
        return promised
    return [configured, *(test for test in promised if "needs" in test and "needs" not in configured)]


class Model:
    def __init__(self, pair, seed, counts):
        self.pair, self.random, self.counts = pair, random.Random(seed), counts
        self.dist, self.copy = pair.folder / "dist", pair.folder / "copy"
        self.steps, self.runs = [f"seed {seed}"], []
        self.promises = {}  # The tests that were configured at each build.
        self.staged_tests, self.staged_failures = [], []
        self.test = TEST
        pair.configure(TEST)

    def choose(self, *choices):
        choice = self.random.choice(choices)
        self.steps[-1] += f" {choice}"
        return choice

    def do(self, step):
        self.steps.append(step.__name__)
        step()

    def rebuild(self, *fixed):
        self.pair.build(*fixed or [self.choose(RIGHT, WRONG), self.choose("", "", "changed")])
        self.promises[self.build_in_dist()] = [self.test] if self.test else []

    def rebuild_and_verify_the_library(self):
        """`app` keeps its bytes, and so its old evidence is all that it has."""
        self.rebuild(self.choose(RIGHT, WRONG, WRONG))
        self.run_verifier(self.dist, next(self.dist.glob("work-*.whl"), self.dist), True)

    def build_in_dist(self):
        """Tells which build wrote app's record, since a merge can bring back an older one."""
        record = next(self.dist.glob("manifest/app-*"), None)
        return record and json.dumps(json.loads(record.read_text()).get("tests"))

    def edit_config(self):
        self.test = self.choose(*TESTS)
        self.pair.configure(*[self.test] if self.test else [])

    def run_verifier(self, dist, target, computes):
        on_disk = {
            path.name.split("-")[0]: digest(path)
            for path in [*dist.glob("broken/*.whl"), *dist.glob("*.whl")]
        }
        before = set(dist.glob("evidence/*.json"))
        self.pair.verify(target, computes=computes, status=(0, 1, 3, 4))
        for file in set(dist.glob("evidence/*.json")) - before:
            evidence = json.loads(file.read_text())
            outcomes = {check["outcome"] for check in evidence["checks"]}
            name = evidence["name"]
            installed = {each: on_disk.get(each) for each in {name, "work"}}
            if "failed" in outcomes or outcomes == {"passed"}:
                self.runs.append(Run(name, installed, self.test, "failed" not in outcomes, file.name))

    def verify(self):
        target = self.choose(self.dist, self.dist, *sorted(self.dist.glob("*.whl")))
        self.run_verifier(self.dist, target, self.choose(True, True, False))

    def verify_a_copy(self):
        shutil.rmtree(self.copy, ignore_errors=True)
        shutil.copytree(self.dist, self.copy)
        self.run_verifier(self.copy, self.copy, self.choose(True, False))

    def merge(self):
        if not self.copy.exists():
            self.verify_a_copy()
        part, place = self.choose((".", "."), ("evidence", "evidence/evidence"), ("evidence", "a/b"))
        shutil.copytree(self.copy / part, self.dist / place, dirs_exist_ok=True)

    def delete_a_file(self):
        files = sorted(self.dist.glob(self.choose("*.whl", "manifest/*.json", *["**/evidence/*.json"] * 3)))
        if files:
            self.choose(*files).unlink()

    def cut_evidence_short(self):
        if files := sorted(self.dist.glob("evidence/*.json")):
            file = self.choose(*files)
            file.write_bytes(file.read_bytes()[:100])

    def live(self, channel):
        return {name: digest(path) for name, path in self.pair.live(channel).items()}

    def send(self, command, channel, tests, failures):
        """Runs `publish` or `promote`, and holds what it sent against the rule."""
        before = self.live(channel)
        is_waived = self.choose(False, False, False, True)
        result = command(*["--waive", f"{GPU}=no runner"] if is_waived else [], status=(0, 1, 5))
        live = self.live(channel)
        self.counts[channel, result.returncode] += 1
        story = "\n".join([*self.steps, result.stdout, result.stderr])
        for name in live.keys() - before.keys():
            assert not [run for run in failures if run.package == name and run.is_about(live)], story
            passes = [run for run in self.runs if run.passed and run.is_about(live)]
            if name == "app":
                passes = [run for run in passes if run.package == "app"]
                assert is_waived or all(any(run.test == test for run in passes) for test in tests), story
            assert passes or is_waived, story
        return result.returncode, live.keys() - before.keys()

    def publish(self):
        build = self.build_in_dist()
        tests = asked_for(self.test, self.promises[build] if build else [])
        files = {path.name: path for path in self.dist.rglob("*.json")}
        failures = [run for run in self.runs if not run.passed and run.file in files]
        recorded = "".join(path.read_text() for path in self.dist.glob("manifest/*.json"))
        status, sent = self.send(self.pair.publish, "staging", tests, failures + self.staged_failures)
        if "app" in sent:
            self.staged_tests = tests
        # The channel hears of each failure that can be read, and that is about a package of the dist.
        for run in failures if status != 1 else []:
            is_whole = files[run.file].read_bytes().endswith(b"}\n")
            if is_whole and run.installed[run.package] in recorded and run.is_about(self.live("staging")):
                self.staged_failures.append(run)
                self.counts["late failures"] += 1

    def promote(self):
        self.send(self.pair.promote, "release", asked_for(self.test, self.staged_tests), self.staged_failures)

    def play(self):
        self.rebuild(RIGHT)
        self.run_verifier(self.dist, self.dist, True)
        slips = [self.rebuild, self.verify, self.edit_config, self.merge] * 2
        slips += [self.rebuild_and_verify_the_library] * 2
        slips += [self.verify_a_copy, self.delete_a_file, self.cut_evidence_short]
        for sending in [self.publish, self.publish, self.promote]:
            for slip in self.random.choices(slips, k=self.random.randrange(4)):
                self.do(slip)
            self.do(sending)


def test_nothing_goes_out_that_did_not_pass_as_it_is(key, tmp_path):
    counts = Counter()
    for seed in SEEDS:
        (tmp_path / str(seed)).mkdir()
        Model(Pair(tmp_path / str(seed), key), seed, counts).play()
    print(counts)
    # A gate that let nothing out would keep the rule too.
    outcomes = [(channel, status) for channel in ["staging", "release"] for status in [0, 5]]
    assert all(counts[each] >= 2 for each in [*outcomes, "late failures"]), counts
