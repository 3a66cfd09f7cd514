import json
import shutil
import zipfile
from datetime import UTC, datetime

import pytest

from kit import fault_proxy as faults
from kit.clients import micromamba_install, uv_install
from kit.programs import only, run
from kit.releases import (
    KERNEL_FAILED,
    NIGHTLY,
    as_hip,
    audit,
    build_three_part_wheel,
    build_tool,
    build_wheel,
    bundle_of,
    cosign_verify,
    folder_files,
    record_run,
    records,
    release_of,
)


@pytest.fixture(autouse=True)
def channels(tmp_path):
    (tmp_path / "rockpack.yaml").write_text("schema: 1\nchannels: {staging: {url: staged, require: load}}")


@pytest.fixture
def promote(rockpack, key):
    def promote(release, *words, source="staging", to="released", **options):
        return rockpack("promote", release, "--from", source, "--to", to, "--key", key, *words, **options)

    return promote


@pytest.fixture(scope="module")
def shared_candidate(tmp_path_factory):
    return build_tool(tmp_path_factory.mktemp("candidate"), "2.0rc1")


@pytest.fixture
def candidate(shared_candidate, tmp_path):
    return as_hip(shutil.copytree(shared_candidate, tmp_path / "candidate"), name="tool")


def test_the_server_copies_a_release_with_what_it_needs(
    publish, promote, dist, bucket, proxy, trust, tmp_path
):
    build_wheel(dist, "unrelated", version=NIGHTLY)
    publish(dist, "--to", bucket.s3(), env=bucket.env())
    places = {"source": bucket.s3(), "to": bucket.s3("release"), "env": bucket.env(proxy)}
    promote(f"tool=={NIGHTLY}", "--dry-run", **places)
    assert bucket.files("release") == {}
    promote(f"tool=={NIGHTLY}", **places)

    assert not any(each.body.startswith(b"PK") for each in proxy.requests)
    assert sum("x-amz-copy-source" in each.headers for each in proxy.requests) == 4 + 2, "two are twins"
    files = bucket.files("release")
    assert {page for page in audit(files) if "catalog" in page} == {
        "catalog/answer.json",
        "catalog/tool.json",
    }
    uv_install(tmp_path / "env", "--index-url", bucket.http("release") + "/simple", f"tool=={NIGHTLY}")
    assert run(tmp_path / "env/bin/tool").stdout == "42\n"
    assert "4 already there" in promote(f"tool=={NIGHTLY}", **places).stdout
    assert bucket.files("release") == files


@pytest.mark.full
def test_a_copy_in_parts_survives_errors_inside_a_200(publish, promote, bucket, proxy, tmp_path):
    publish(build_three_part_wheel(tmp_path / "dist"), "--to", bucket.s3(), env=bucket.env())
    proxy.break_first_attempts(faults.error_inside_200)
    promote("1.0", source=bucket.s3(), to=bucket.s3("release"), env=bucket.env(proxy))
    assert sum("x-amz-copy-source-range" in each.headers for each in proxy.requests) == 6
    assert len(audit(bucket.files("release"))["simple/big/"]) == 1


def test_a_source_that_changes_after_its_check_is_not_copied(publish, promote, bucket, proxy, tmp_path):
    publish(build_wheel(tmp_path / "dist", "solo"), "--to", bucket.s3(), env=bucket.env())

    def answer(request):
        if source := request.headers["x-amz-copy-source"]:
            bucket.server.must("PUT", source[1:], body=b"other")
        return request.forward()

    proxy.answer = answer
    promote("1.0", source=bucket.s3(), to=bucket.s3("release"), env=bucket.env(proxy), status=1)
    assert bucket.files("release") == {}


def test_a_release_moves_between_kinds_of_channel(publish, promote, dist, bucket, tmp_path):
    publish(dist, "--to", "staging")
    promote(NIGHTLY, to=bucket.s3(), env=bucket.env())
    promote(NIGHTLY, source=bucket.http(), env=bucket.env())
    assert audit(folder_files(tmp_path / "released")) == audit(folder_files(tmp_path / "staged"))


def test_signatures_and_bytes_are_checked_again(rockpack, publish, promote, dist, trust, tmp_path):
    rockpack("keygen", "nightly")
    rockpack("publish", dist, "--to", "staging", "--key", "nightly.key")
    assert "no valid signature" in promote(NIGHTLY, status=3).stderr
    wheel = only(tmp_path / "staged", "simple/tool/*.whl")
    original = wheel.read_bytes()
    wheel.write_bytes(original[:-1] + b"x")
    assert "not the file that was signed" in promote(NIGHTLY, "--trust", "nightly.pub", status=3).stderr
    assert not (tmp_path / "released").exists()
    wheel.write_bytes(original)
    promote(NIGHTLY, "--trust", "nightly.pub")
    cosign_verify(only(tmp_path / "released", "simple/tool/*.whl"), trust)


def test_the_gate_judges_again_with_new_evidence(publish, promote, candidate, tmp_path):
    publish(candidate, "--to", "staging")
    assert "no runner" in promote("2.0rc1", status=5).stdout
    record_run(candidate, "tool", "gfx90a")
    record_run(candidate, "tool", "gfx90a", KERNEL_FAILED, folder=tmp_path / "later")
    promote("2.0rc1", "--evidence", candidate, "--evidence", "later", "--waive", "any=x", status=5)
    assert not (tmp_path / "released").exists()
    promote("2.0rc1", "--evidence", candidate)
    signed = release_of(bundle_of(only(tmp_path / "released", "simple/tool/*.whl")).read_bytes())
    assert [evidence["level"] for evidence in signed["evidence"]] == ["load", "gpu"]


def test_a_waiver_does_not_travel_and_a_yanked_release_stays(rockpack, publish, promote, candidate):
    publish(candidate, "--waive", "any=nightly")
    promote("2.0rc1", source="channel", status=5)
    rockpack("yank", "answer==2.0rc1", "--from", "channel")
    assert "which was yanked" in promote("2.0rc1", source="channel", status=1).stderr
    rockpack("yank", "2.0rc1", "--from", "channel")
    assert "was yanked from" in promote("2.0rc1", source="channel", status=1).stderr


def native_files(wheel):
    with zipfile.ZipFile(wheel) as archive:
        return sorted(data for data in map(archive.read, archive.namelist()) if data.startswith(b"\x7fELF"))


def test_a_candidate_becomes_the_final_version(
    rockpack, publish, promote, candidate, bucket, trust, tmp_path
):
    record_run(candidate, "tool", "gfx90a")
    publish(candidate, "--to", bucket.s3(), env=bucket.env())
    places = {"source": bucket.s3(), "env": bucket.env()}
    report = json.loads(promote("2.0rc1", "--version", "2.0", "--json", **places).stdout)
    assert {row["reason"] for row in report["rows"] if row["name"] == "tool"} == {
        "on gfx90a (hardware, inherited)"
    }
    released = tmp_path / "released"
    assert [name for name in folder_files(released) if "rc1" in name] == []

    uv_install(tmp_path / "uv", "--index-url", (released / "simple").as_uri(), "tool==2.0")
    micromamba_install(tmp_path / "mamba", released / "conda", "tool==2.0", conda_forge=False)
    rockpack("pull", "tool", "--from", released, "--trust", trust, "--gpu", "gfx90a", "--env", "pulled")
    for prefix in [tmp_path / "uv", tmp_path / "mamba", tmp_path / "pulled"]:
        assert run(prefix / "bin/tool").stdout == "42\n"
        assert {path.read_text() for path in prefix.rglob("share/tool/VERSION")} == {"tool 2.0\n"}

    old, new = only(candidate, "tool*.whl"), only(released, "simple/tool/*.whl")
    assert native_files(new) == native_files(old) != []
    cosign_verify(new, trust)
    signed = release_of(bundle_of(new).read_bytes())
    old_digest = next(each["archive"]["sha256"] for each in records(candidate) if each["file"] == old.name)
    assert signed["promoted_from"]["digest"]["sha256"] == old_digest
    runs = [(each["level"], each["sha256"] == old_digest) for each in signed["evidence"]]
    assert runs == [("gpu", True), ("load", False)]

    assert "4 already there" in promote("2.0rc1", "--version", "2.0", **places).stdout
    promote("2.0", source=released, to="mirror")


def test_the_new_version_is_loaded_again(publish, promote, tmp_path):
    check = b"from importlib.metadata import version\nassert 'rc' in version('fussy')\n"
    fussy = {"fussy/__init__.py": check}
    publish(
        build_wheel(tmp_path / "dist", "fussy", native=True, version="2.0rc1", extra=fussy), "--to", "staging"
    )
    assert "imports" in promote("2.0rc1", "--version", "2.0", status=5).stdout
    assert not (tmp_path / "released").exists()


def test_a_new_version_does_not_clear_a_load_failure(publish, promote, tmp_path):
    dist = build_wheel(tmp_path / "dist", "solo", version="2.0rc1")
    publish(dist, "--to", "staging")
    path = only(dist, "evidence/*.json")
    failed = json.loads(path.read_text()) | {"time": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
    failed["checks"][-1]["outcome"] = "failed"
    path.write_text(json.dumps(failed))
    words = ["2.0rc1", "--version", "2.0", "--evidence", dist]
    assert "--supersede none=REASON" in promote(*words, status=5).stdout
    assert not (tmp_path / "released").exists()
    promote(*words, "--supersede", "none=that runner had a bad disk")


def test_gpu_evidence_is_not_inherited_if_a_binary_changes(publish, promote, tmp_path):
    # The built-in formats rewrite only text, so a NUL makes a file that they rewrite count as binary.
    dist = as_hip(build_wheel(tmp_path / "dist", "solo", version="2.0rc1", metadata="\n\0"))
    record_run(dist, "solo", "gfx90a")
    publish(dist, "--to", "staging")
    assert "inherits GPU evidence" in promote("2.0rc1", "--version", "2.0", status=5).stderr
