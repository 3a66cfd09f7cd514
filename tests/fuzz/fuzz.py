#!/usr/bin/python3
"""Builds the fuzzer with clang, ASan and UBSan, makes its seeds, and runs each target for a while."""

import argparse
import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from seeds import SEEDS

from kit.programs import run
from kit.store import SOURCE

TREE = SOURCE / "build/fuzz"
FLAGS = "-O0 -gline-tables-only -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all"


def build() -> None:
    settings = {
        "CMAKE_C_COMPILER": "clang-19",
        "CMAKE_CXX_COMPILER": "clang++-19",
        "CMAKE_CXX_FLAGS_RELEASE": f"{FLAGS} -D_GLIBCXX_ASSERTIONS",
        "CMAKE_EXE_LINKER_FLAGS": "-fuse-ld=lld",
        "ROCKPACK_TESTS": "ON",
        "ROCKPACK_FUZZ": "ON",
    }
    run(
        "cmake",
        "-S",
        SOURCE,
        "-B",
        TREE,
        "-GNinja",
        *(f"-D{name}={value}" for name, value in settings.items()),
    )
    run("cmake", "--build", TREE, "--target", "fuzzer", timeout=3600)


def fuzz(target: str, seconds: int) -> bool:
    """The corpus is kept, so that each run goes on from the last."""
    corpus = TREE / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(SEEDS[target](Path(scratch))):
            (corpus / f"seed-{number}").write_bytes(seed)
    limits = [f"-max_total_time={seconds}", "-timeout=20", "-rss_limit_mb=2000"]
    result = run(
        TREE / "bin/fuzzer",
        *limits,
        f"-artifact_prefix={TREE}/{target}-",
        corpus,
        env={"FUZZ_TARGET": target},
        status=None,
        may_crash=True,
        timeout=seconds + 600,
    )
    progress = re.compile(r"#\d+\t|INFO:|\t")
    report = [line for line in result.stderr.splitlines() if not progress.match(line)]
    print(f"{target}:", "\n".join(report if result.returncode else report[-1:]), flush=True)
    return result.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"default: {' '.join(SEEDS)}")
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(SEEDS):
        parser.error(f"no such target: {' '.join(unknown)}")
    build()
    passed = [fuzz(target, options.seconds) for target in options.targets or SEEDS]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
