import base64
import json
import os
import shutil

import pytest

from kit.amazon import make_kms_key
from kit.clients import client
from kit.programs import only, run
from kit.releases import (
    KERNEL_FAILED,
    NIGHTLY,
    as_hip,
    build_wheel,
    bundle_of,
    compiled,
    cosign_verify,
    folder_files,
    record_run,
    records,
    release_of,
    statement_of,
)
from kit.wheels import write_wheel

PASSPHRASE = {"ROCKPACK_KEY_PASSPHRASE": "correct horse"}


@pytest.mark.parametrize(("flags", "algorithm"), [([], "prime256v1"), (["--type", "ed25519"], "ED25519")])
def test_cosign_accepts_both_kinds_of_key(rockpack, dist, trust, tmp_path, flags, algorithm):
    rockpack("keygen", "keys/mine", *flags)
    mine = tmp_path / "keys/mine.key"
    assert mine.stat().st_mode & 0o777 == 0o600
    assert algorithm in run("openssl", "pkey", "-in", mine, "-text", "-noout").stdout
    rockpack("publish", dist, "--key", mine)
    package = only(tmp_path / "channel", "conda/*/tool*.conda")
    cosign_verify(package, mine.with_suffix(".pub"))
    cosign_verify(package, trust, status=1)


@pytest.mark.parametrize("taken", ["mine.key", "mine.pub"])
def test_keygen_never_overwrites(rockpack, tmp_path, taken):
    (tmp_path / taken).write_text("precious")
    assert "never overwritten" in rockpack("keygen", "mine", status=1).stderr
    assert folder_files(tmp_path) == {taken: b"precious"}


def test_a_passphrase_encrypts_the_key(rockpack, dist, tmp_path):
    assert json.loads(rockpack("keygen", "mine", "--json", env=PASSPHRASE).stdout)["public_key"] == "mine.pub"
    run("openssl", "pkey", "-in", tmp_path / "mine.key", "-passin", "pass:correct horse", "-noout")
    words = ["publish", dist, "--key", "mine.key"]
    assert "needs a passphrase" in rockpack(*words, status=2).stderr
    assert "does not open" in rockpack(*words, env={"ROCKPACK_KEY_PASSPHRASE": "no"}, status=2).stderr
    rockpack(*words, env=PASSPHRASE)


@pytest.mark.parametrize(("variable", "flags"), [("ROCKPACK_KEY", []), ("MINE", ["--key", "env://MINE"])])
def test_the_key_can_come_from_a_variable(rockpack, dist, key, trust, variable, flags):
    rockpack("publish", dist, *flags, env={variable: key.read_text().replace("\n", "\r\n")})
    rockpack("verify", dist, "--level", "static", "--trust", trust)


def test_mistakes_with_keys_are_named_and_never_quoted(rockpack, dist, key, trust, tmp_path):
    run("openssl", "genpkey", "-algorithm", "ed448", "-out", tmp_path / "ed448.key")
    mistakes = {
        "no key to sign with": [],
        "is a public key": ["--key", trust],
        "neither an ECDSA P-256 nor an Ed25519": ["--key", "ed448.key"],
        "No such file": ["--key", "absent.key"],
        "takes the name of its file": [f"--key={key.read_text()}"],
    }
    for message, flags in mistakes.items():
        errors = rockpack("publish", dist, *flags, status=2).stderr
        assert message in errors and key.read_text().splitlines()[1] not in errors
    assert "is a private key" in rockpack("verify", dist, "--trust", key, status=2).stderr
    assert not (tmp_path / "channel").exists()


def test_the_statement_has_provenance_and_the_evidence(publish, dist):
    publish(dist)
    wheel = only(dist, "tool*.whl")
    digests = {record["file"]: record["archive"]["sha256"] for record in records(dist)}
    statement = statement_of(bundle_of(wheel).read_bytes())
    assert statement["subject"] == [{"name": wheel.name, "digest": {"sha256": digests[wheel.name]}}]
    assert statement["predicateType"] == "https://slsa.dev/provenance/v1"
    predicate = statement["predicate"]
    assert predicate["runDetails"]["builder"]["id"] == "urn:rockpack:builder:unattested"
    assert predicate["buildDefinition"]["externalParameters"]["version"] == NIGHTLY
    inputs = [each.get("digest") for each in predicate["buildDefinition"]["resolvedDependencies"]]
    assert {"sha256": digests[only(dist, "answer*.whl").name]} in inputs
    on_disk = [json.loads(path.read_text()) for path in dist.glob("evidence/tool*.whl*.json")]
    assert predicate["rockpack_release"]["evidence"] == on_disk != []


def test_the_builder_is_the_job_that_built_and_not_the_one_that_published(rockpack, publish, tmp_path):
    def job(workflow, attempt):
        names = {
            "SERVER_URL": "https://git.example",
            "REPOSITORY": "o/r",
            "REF": "refs/heads/main",
            "SHA": "a" * 40,
        }
        names |= {"WORKFLOW_REF": f"o/r/{workflow}@main", "RUN_ID": "7", "RUN_ATTEMPT": attempt}
        return {f"GITHUB_{name}": value for name, value in names.items()}

    wheel = write_wheel(tmp_path, "app", None, tag="py3-none-any")
    rockpack("build", wheel, "--verify", "load", env=job("build.yml", "1"))
    publish("dist", env=job("publish.yml", "2"))
    predicate = statement_of(only(tmp_path, "dist/*.sigstore.json").read_bytes())["predicate"]
    assert predicate["runDetails"]["builder"]["id"] == "https://git.example/o/r/build.yml@main"
    assert predicate["runDetails"]["metadata"] == {
        "invocationId": "https://git.example/o/r/actions/runs/7/attempts/1"
    }
    source = {"uri": "git+https://git.example/o/r@refs/heads/main", "digest": {"gitCommit": "a" * 40}}
    assert source in predicate["buildDefinition"]["resolvedDependencies"]
    assert predicate["rockpack_release"]["publisher"]["id"].endswith("publish.yml@main")


def test_keygen_prints_the_id_that_bundles_name(rockpack, dist):
    made = json.loads(rockpack("keygen", "new", "--json").stdout)
    rockpack("publish", dist, "--key", "new.key")
    bundle = json.loads(bundle_of(only(dist, "answer*.whl")).read_text())
    assert bundle["verificationMaterial"]["publicKey"]["hint"] == made["key_id"]


def test_a_bundle_has_one_signature_whose_keyid_is_the_hint(rockpack, publish, dist, trust):
    publish(dist)
    wheel = only(dist, "answer*.whl")
    bundle = json.loads(bundle_of(wheel).read_text())
    (signature,) = bundle["dsseEnvelope"]["signatures"]
    assert signature["keyid"] == bundle["verificationMaterial"]["publicKey"]["hint"]
    for signatures in [[signature, signature], [signature | {"keyid": "other"}], []]:
        bundle["dsseEnvelope"]["signatures"] = signatures
        bundle_of(wheel).write_text(json.dumps(bundle))
        assert (
            "one signature"
            in rockpack("verify", wheel, "--level", "static", "--trust", trust, status=3).stderr
        )


@pytest.mark.parametrize("field", ["_type", "predicateType"])
def test_a_statement_of_another_type_is_refused_though_the_key_signed_it(
    rockpack, publish, dist, key, trust, tmp_path, field
):
    publish(dist)
    wheel = only(dist, "answer*.whl")
    bundle = json.loads(bundle_of(wheel).read_text())
    payload = json.dumps(statement_of(bundle_of(wheel).read_bytes()) | {field: "urn:other"}).encode()
    kind = b"application/vnd.in-toto+json"
    (tmp_path / "signed").write_bytes(b"DSSEv1 %d %s %d %s" % (len(kind), kind, len(payload), payload))
    run("openssl", "dgst", "-sha256", "-sign", key, "-out", "signature", "signed", cwd=tmp_path)
    bundle["dsseEnvelope"]["payload"] = base64.b64encode(payload).decode()
    bundle["dsseEnvelope"]["signatures"][0]["sig"] = base64.b64encode(
        (tmp_path / "signature").read_bytes()
    ).decode()
    bundle_of(wheel).write_text(json.dumps(bundle))
    assert "of the type" in rockpack("verify", wheel, "--level", "static", "--trust", trust, status=3).stderr


def test_repeated_runs_do_not_grow_the_signature_and_a_failure_stays_in_it(publish, tmp_path):
    dist = as_hip(build_wheel(tmp_path / "dist", "app"), "gfx90a")
    sizes = []
    for count in (1, 30):
        for checks in [[KERNEL_FAILED], []] * count:
            record_run(dist, "app", "gfx90a", *checks)
        publish(dist, "--to", f"channel{count}", status=5)
        publish(dist, "--to", f"channel{count}", "--supersede", "gfx90a=a bad card")
        bundle = only(tmp_path, f"channel{count}/simple/app/*.sigstore.json").read_bytes()
        sizes.append(len(release_of(bundle)["evidence"]))
        assert "failed" in {
            check["outcome"] for run in release_of(bundle)["evidence"] for check in run["checks"]
        }
    assert sizes == [3, 3]


def test_a_key_in_a_kms_signs_through_cosign(rockpack, dist, moto, tmp_path):
    address = make_kms_key(moto)
    env = moto.env | {
        "AWS_REGION": "us-east-1",
        "HOME": tmp_path,
        "PATH": f"{client('cosign').parent}:{os.environ['PATH']}",
    }
    (tmp_path / "kms.pub").write_text(run(client("cosign"), "public-key", "--key", address, env=env).stdout)
    rockpack("publish", dist, "--key", address, env=env)
    cosign_verify(only(tmp_path, "channel/simple/tool/*.whl"), tmp_path / "kms.pub")
    rockpack("promote", f"tool=={NIGHTLY}", "--from", "channel", "--to", "next", "--key", address, env=env)
    rockpack("pull", "tool", "--from", "next", "--trust", "kms.pub", "--into", "pulled")

    words = ["publish", dist, "--to", "never", "--key"]
    assert "kms:Sign" in rockpack(*words, "awskms:///alias/absent", env=env, status=1).stderr
    assert "P-256" in rockpack(*words, make_kms_key(moto, "RSA_2048"), env=env, status=2).stderr
    assert "needs cosign" in rockpack(*words, address, env=env | {"PATH": tmp_path}, status=2).stderr
    assert not (tmp_path / "never").exists()


def test_verify_checks_the_signature(rockpack, publish, dist, trust, tmp_path):
    rockpack("keygen", "other")
    wheel = only(dist, "answer*.whl")

    def verify(path, *keys, status):
        flags = [f"--trust={each}" for each in keys]
        return rockpack("verify", path, "--level", "static", *flags, status=status).stderr

    assert "is not signed" in verify(wheel, trust, status=3)
    publish(dist)
    verify(wheel, "other.pub", trust, status=0)
    assert "no valid signature from a trusted key" in verify(wheel, "other.pub", status=3)

    renamed = shutil.copy(wheel, tmp_path / wheel.name.replace("7.12", "8.12"))
    shutil.copy(bundle_of(wheel), bundle_of(renamed))
    assert "was signed as" in verify(renamed, trust, status=3)
    shutil.copy(bundle_of(only(dist, "tool*.whl")), bundle_of(renamed))
    assert "not the file that was signed" in verify(renamed, trust, status=3)
    bundle_of(renamed).write_text("{}")
    assert "not a Sigstore bundle" in verify(renamed, trust, status=3)


# A user's test that shows its own environment and that of each ancestor that is rockpack.
SHOW_ENVIRONMENTS = """
import os, sys
pid, seen = os.getpid(), []
while pid > 1:
    if pid == os.getpid() or os.readlink(f"/proc/{pid}/exe").endswith("/rockpack-main"):
        seen.append(open(f"/proc/{pid}/environ", "rb").read())
    elif len(seen) > 1:
        break
    pid = int(open(f"/proc/{pid}/stat").read().rsplit(")", 1)[1].split()[1])
open(sys.argv[1], "wb").write(b"".join(seen))
"""


def test_no_secret_leaves_a_build_that_publishes(rockpack, bucket, tmp_path):
    rockpack("keygen", tmp_path / "keys/mine", env=PASSPHRASE)
    pem = (tmp_path / "keys/mine.key").read_text()
    shutil.rmtree(tmp_path / "keys")
    wheel = write_wheel(tmp_path, "native", (compiled() / "module").read_bytes())
    (tmp_path / "show.py").write_text(SHOW_ENVIRONMENTS)
    test = {"run": ["python", f"{tmp_path}/show.py", f"{tmp_path}/environments"], "isolate": False}
    config = {"schema": 1, "packages": [{"wheel": wheel.name}], "verify": {"tests": [test]}}
    (tmp_path / "rockpack.yaml").write_text(json.dumps(config))
    env = bucket.server.session_env() | PASSPHRASE | {"MINE": pem}

    result = rockpack("build", "--publish", bucket.s3(), "--key", "env://MINE", "--json", env=env)
    assert b"AWS_ENDPOINT_URL" in (tmp_path / "environments").read_bytes()
    published = bucket.files()
    statements = [json.dumps(statement_of(data)) for key, data in published.items() if "sigstore" in key]
    assert len(statements) == 1
    texts = [result.stdout, result.stderr, *statements]
    everything = b"".join([*folder_files(tmp_path).values(), *published.values(), *map(str.encode, texts)])
    secrets = [env["AWS_SECRET_ACCESS_KEY"], env["AWS_SESSION_TOKEN"], "correct horse", pem.splitlines()[2]]
    assert [secret for secret in secrets if secret.encode() in everything] == []
