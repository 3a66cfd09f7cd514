"""No false pass under damage: what breaks a call on a user's machine fails verify on the build machine.

The cache is warm, so a call that is reused when it should not be shows as a miss. Run it with -s to see the
counts.
"""

import random
import re
from collections import Counter
from pathlib import Path

import pytest

from kit.damage import UnpackedWheel
from kit.programs import only, run
from kit.rocm7 import STACK_CALLS, STACK_SETTINGS, on_stand_in, user_root
from kit.verifying import Report

pytestmark = [pytest.mark.full, pytest.mark.unsanitized]

GPU = "gfx90a"
SEED = 7
FEW = 5
LEAST_COUNT = 60
DAMAGES = ["deleted", "truncated", "swapped"]
# The first pattern that is found in a file's path gives its kind.
KINDS = {
    "helper": "rtc_helper",
    "kernels": r"\.(co|hsaco)$",
    "library": r"\.so",
    "header": "/include/",
    "index": "",
}


def kind_of(path):
    return next(kind for kind, pattern in KINDS.items() if re.search(pattern, str(path)))


def library_of(path):
    if kind_of(path) == "library":
        return re.split(r"-[0-9a-f]{8}|\.so", path.name)[0].lower()
    if kind_of(path) == "header":
        return "libhiprtc"
    return "lib" + re.search("rocblas|hipblaslt|miopen|rocfft", str(path))[0]


class Installed(UnpackedWheel):
    """A machine without ROCm imports it."""

    def call(self, name, *wrapper, **options):
        user = [*on_stand_in(user_root(), self.work, GPU, self.work / "log"), *STACK_SETTINGS]
        python = ["python3", "-B", "-c", f"import stack; stack.probe('{name}')"]
        return run(*user, f"PYTHONPATH={self.tree}", *wrapper, *python, **options)

    def calls_by_file(self):
        users = {}
        for name in STACK_CALLS:
            self.call(name, "strace", "-f", "-z", "-o", "trace", "-e", "trace=openat,execve")
            for found in re.findall(f'"({self.tree}/[^"]*)"', (self.work / "trace").read_text()):
                path = Path(found).resolve()
                # These calls set their variable themselves, and do not need the library that ships it.
                if path.is_file() and path.suffix != ".py" and "rockpack_env" not in path.name:
                    users.setdefault(path, {})[name] = None
        return users


def damaged_bytes(path, damage, other):
    if damage == "deleted":
        return None
    return other.read_bytes() if damage == "swapped" else path.read_bytes()[: path.stat().st_size // 2]


def choose_damage(files):
    """Each file gets one damage, or all three if it is of a kind that has few."""
    generator = random.Random(SEED)
    by_kind = {kind: sorted(path for path in files if kind_of(path) == kind) for kind in KINDS}
    assert all(by_kind.values()), by_kind
    chosen = []
    for paths in by_kind.values():
        for path in paths:
            other = generator.choice([each for each in paths if each != path] or by_kind["library"])
            damages = DAMAGES if len(paths) <= FEW else [generator.choice(DAMAGES)]
            chosen += [(path, damage, other) for damage in damages]
    assert len(chosen) >= LEAST_COUNT, by_kind
    return chosen


def outcome_of(result, path):
    # A file that cannot even be read stops verify with an error, and no evidence.
    if result.returncode == 1:
        names_it = (
            path.name in result.stderr and library_of(path).removeprefix("lib") in result.stderr.lower()
        )
        return "refused as damaged" if names_it else "missed"
    failed = [
        check for each in Report(result).runs for check in each["checks"] if check["outcome"] == "failed"
    ]
    is_named = library_of(path) in str(failed).lower() or path.name in str(failed)
    is_caught = result.returncode == 3 and is_named
    return f"caught at {failed[0]['level']}" if is_caught else "missed"


def test_damage_that_breaks_a_call_fails_verify_and_names_the_library(rockpack7, work, wheel):
    def verify(status):
        words = ["verify", installed.packed(), "--level", "dispatch", "--gpu", GPU, "--json"]
        return rockpack7(work, *words, "--cache-dir", "cache", status=status)

    rockpack7(work, "build", wheel, "--gpu", GPU, "--verify", "static", "--no-cache", "--compression", "fast")
    installed = Installed(only(work, "dist/*.whl"), work)
    verify(status=0)
    assert "library calls had passed before" in verify(status=0).stderr
    users = installed.calls_by_file()
    counts, missed = Counter(), []
    for path, damage, other in choose_damage(users):
        with installed.damaged(path, damaged_bytes(path, damage, other)):
            outcome = "harmless"
            if any(installed.call(name, status=None, may_crash=True).returncode for name in users[path]):
                result = verify(status=None)
                outcome = outcome_of(result, path)
                missed += [f"{path.name}, {damage} ({other.name}): {result.stderr}"] * (outcome == "missed")
        print(path.name, damage, outcome, flush=True)
        counts[kind_of(path), outcome] += 1
    print(*(f"{kind}, {outcome}: {count}" for (kind, outcome), count in sorted(counts.items())), sep="\n")
    assert missed == []
    assert any(outcome == "caught at dispatch" for _, outcome in counts)
