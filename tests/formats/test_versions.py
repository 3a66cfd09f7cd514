"""Seeded questions, put both to formats/ and to the tools whose answers count."""

import json
import random

import pytest

from kit.clients import environment
from kit.programs import run
from kit.store import BUILD

ORACLE = """
import json, sys
{imports}

def sign(one, other):
    return "<" if one < other else ">" if one > other else "="

for words in json.load(sys.stdin):
    try:
        print({expression})
    except ValueError:
        print("invalid")
"""
PACKAGING = "\n".join(
    f"from packaging.{module} import {name}"
    for module, name in [("version", "Version"), ("specifiers", "SpecifierSet"), ("markers", "Marker")]
)


@pytest.fixture
def ask(tmp_path):
    def answers(question, cases):
        path = tmp_path / "questions"
        path.write_text("".join("\t".join([question, *words]) + "\n" for words in cases))
        lines = run(BUILD / "bin/ask_formats", path).stdout.splitlines()
        return dict(zip(cases, lines, strict=True))

    return answers


def oracle(name, imports, expression, cases):
    program = ORACLE.format(imports=imports, expression=expression)
    lines = run(environment(name) / "bin/python", "-c", program, stdin=json.dumps(cases)).stdout.splitlines()
    return dict(zip(cases, lines, strict=True))


def some_version(rng, release=None, local=True):
    def maybe(*parts):
        return "".join(rng.choice(part) for part in parts) if rng.random() < 0.35 else ""

    dot, number = ["", ".", "-", "_"], ["", "0", "1", "02", "10"]
    return "".join(
        [
            rng.choice(["", "", "", "", "v", "1!"]),
            ".".join(rng.choice(["0", "1", "1", "02"]) for _ in range(release or rng.randint(1, 3))),
            maybe(dot, ["a", "b", "RC", "alpha", "beta", "c", "pre", "preview"], dot, number),
            maybe(dot, ["post", "rev", "r"], dot, number) or maybe(["-"], ["1", "2"]),
            maybe(dot, ["dev"], dot, number),
            maybe(["+"], ["ab", "007", "g1", "9"], ["", ".10", "-X", "_1a"]) if local else "",
        ]
    )


def damaged(rng, text):
    at = rng.randrange(len(text) + 1)
    return text[:at] + rng.choice(".-_+!av1") + text[at:]


def test_versions_normalize_as_in_packaging(ask):
    rng = random.Random(1)
    texts = [some_version(rng) for _ in range(2000)]
    cases = [(text,) for text in texts] + [(damaged(rng, text),) for text in texts]
    expected = oracle("clients", PACKAGING, "Version(words[0])", cases)
    assert 100 < list(expected.values()).count("invalid") < 2000
    assert ask("normalize", cases) == expected


def test_versions_order_as_in_packaging(ask):
    rng = random.Random(2)
    cases = [(some_version(rng, rng.randint(1, 2)), some_version(rng, 1)) for _ in range(6000)]
    expected = oracle("clients", PACKAGING, "sign(*map(Version, words))", cases)
    assert set(expected.values()) >= {"<", "=", ">"}
    assert ask("order", cases) == expected


def test_specifiers_match_as_in_packaging(ask):
    rng = random.Random(3)
    comparisons = ["==", "!=", "<", "<=", ">", ">=", "~="]
    cases = [
        (
            some_version(rng, rng.randint(1, 2)),
            rng.choice(comparisons) + some_version(rng, rng.randint(1, 2)) + rng.choice(["", "", "", ".*"]),
        )
        for _ in range(8000)
    ]
    expression = "SpecifierSet(words[1]).contains(Version(words[0]), prereleases=True)"
    assert ask("satisfies", cases) == oracle("clients", PACKAGING, expression, cases)


def test_markers_hold_as_in_packaging(ask):
    rng = random.Random(4)
    terms = [
        "python_version < '3.10'",
        'python_version>="3.9"',
        "'3.11' <= python_version",
        "python_full_version == '3.12.*'",
        "sys_platform == 'win32'",
        "platform_system != 'Darwin'",
        "'x86' in platform_machine",
        "os.name not in 'nt java'",
        "extra == 'Test_All'",
        "colour == 'red'",
    ]

    def marker(depth):
        if depth == 0 or rng.random() < 0.3:
            return rng.choice(terms)
        return rng.choice(["{} and {}", "{} or {}", "({} or {})"]).format(
            marker(depth - 1), marker(depth - 1)
        )

    cases = [("a[b] (>=1) ; " + marker(3), rng.choice(["3.8", "3.10", "3.12"])) for _ in range(1000)]
    facts = "dict(python_version=words[1], python_full_version=words[1] + '.0', platform_machine='x86_64')"
    expected = oracle("clients", PACKAGING, f"Marker(words[0].split(';')[1]).evaluate({facts})", cases)
    assert ask("applies", cases) == expected


def test_conda_spelling_keeps_pythons_order(ask):
    rng = random.Random(6)
    texts = [("7.1." + some_version(rng, 1, local=False).split("!")[-1].lstrip("v"),) for _ in range(600)]
    spelt = {
        text: version for (text,), version in ask("conda-spelling", texts).items() if version != "invalid"
    }
    pairs = list({tuple(rng.choices(list(spelt), k=2)) for _ in range(4000)})
    in_python = oracle("clients", PACKAGING, "sign(*map(Version, words))", pairs)
    imports = "from conda.models.version import VersionOrder"
    in_conda = oracle(
        "conda", imports, "sign(*map(VersionOrder, words))", [(spelt[a], spelt[b]) for a, b in pairs]
    )
    assert {(a, b): in_conda[spelt[a], spelt[b]] for a, b in pairs} == in_python


def test_conda_spelling_and_its_limits(ask):
    expected = {
        ("7.12.0.dev0+gab23b96",): "7.12.0dev0+gab23b96",
        ("1.0-1",): "1.0.post1",
        ("1.0+a.dev",): "1.0+a.dev",
        ("1.0+2147483647",): "1.0+2147483647",
        ("1.0+g2147483648",): "invalid",
        ("1.0+" + "a" * 61,): "invalid",
    }
    assert ask("conda-spelling", list(expected)) == expected


@pytest.mark.parametrize("architecture", ["x86_64", "aarch64"])
def test_manylinux_policy_agrees_with_auditwheels(ask, architecture):
    (path,) = environment("clients").glob(
        "lib/python3.12/site-packages/auditwheel/policy/manylinux-policy.json"
    )
    policies = [each for each in json.loads(path.read_text()) if architecture in each["symbol_versions"]]
    policies.sort(key=lambda policy: -policy["priority"])
    banned = {
        (library, name) for each in policies for library, names in each["blacklist"].items() for name in names
    }
    expected = {}
    for policy in reversed(policies):
        tag = f"{policy['name']}_{architecture}"
        for family, versions in policy["symbol_versions"][architecture].items():
            expected |= {(architecture, "libc.so.6", f"{family}_{each}", "f"): tag for each in versions}
        expected |= {(architecture, library, "OTHER_1", "f"): tag for library in policy["lib_whitelist"]}
        for library, name in banned:
            case = (architecture, library, "OTHER_1", name)
            is_banned = name in policy["blacklist"].get(library, [])
            expected[case] = expected.get(case, f"linux_{architecture}") if is_banned else tag
    expected[architecture, "libc.so.6", "GLIBC_PRIVATE", "f"] = f"linux_{architecture}"
    assert len(expected) > 150
    assert ask("tag", list(expected)) == expected
