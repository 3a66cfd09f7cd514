import json
import re
import subprocess
import threading
import time

import pytest

from kit import fault_proxy as faults
from kit.minio import ACCESS_KEY, SECRET_KEY, running_minio
from kit.programs import PYTHON, ROCKPACK, only, run
from kit.releases import PART_SIZE, Bucket, audit, build_three_part_wheel, build_wheel

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
BIG = "simple/big/big-1.0-py3-none-any.whl"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("small") / "dist", "small", "--format", "wheel,conda")


@pytest.fixture(scope="module")
def big(tmp_path_factory):
    dist = build_three_part_wheel(tmp_path_factory.mktemp("big") / "dist")
    yield dist
    only(dist, "*.whl").unlink()


@pytest.fixture
def send(publish, bucket, proxy):
    """Publishes through the proxy. Keywords in capitals are variables."""

    def send(dist, status=0, to=None, **variables):
        return publish(dist, "--to", to or bucket.s3(), env=bucket.env(proxy, **variables), status=status)

    return send


def parts_sent(proxy):
    numbers = [re.search(r"partNumber=(\d+)", each.target) for each in proxy.requests]
    return sorted(int(number[1]) for number in numbers if number)


def test_session_tokens(send, small, bucket, proxy):
    session = bucket.server.session_env() | {"AWS_ENDPOINT_URL": proxy.endpoint}
    send(small, **session | {"AWS_SESSION_TOKEN": None}, status=1)
    send(small, **session)


def test_profiles(send, small, proxy, tmp_path):
    (tmp_path / ".aws").mkdir()
    (tmp_path / ".aws/config").write_text(
        "[profile release]\nregion = eu-north-1\n[profile role]\nrole_arn = x\n[default]\nregion = nowhere\n"
    )
    (tmp_path / ".aws/credentials").write_bytes(
        f"\ufeff# keys\r\n[default]\r\naws_access_key_id=wrong\r\naws_secret_access_key=wrong\r\n"
        f"[release]\r\naws_access_key_id = {ACCESS_KEY}\r\naws_secret_access_key = {SECRET_KEY}\r\n".encode()
    )
    home = {"HOME": tmp_path, "AWS_CONFIG_FILE": None, "AWS_SHARED_CREDENTIALS_FILE": None}
    send(small, **home, **NO_KEYS, AWS_PROFILE="release")
    assert "/eu-north-1/s3/" in proxy.requests[-1].headers["Authorization"]
    send(small, **home, AWS_REGION="us-west-2")
    assert f"{ACCESS_KEY}/" in proxy.requests[-1].headers["Authorization"]
    assert "/us-west-2/s3/" in proxy.requests[-1].headers["Authorization"]
    assert "no AWS profile 'relaese'" in send(small, **home, AWS_PROFILE="relaese", status=2).stderr
    assert "export-credentials" in send(small, **home, **NO_KEYS, AWS_PROFILE="role", status=2).stderr


def test_settings_as_they_are_pasted(send, small, proxy, tmp_path):
    keys = f"aws_access_key_id: {ACCESS_KEY}\naws_secret_access_key: {SECRET_KEY}\n"
    (tmp_path / "settings").write_text(f"[default]\n{keys}region: eu-north-1\n")
    send(small, **NO_KEYS, HOME=tmp_path, AWS_CONFIG_FILE="~/settings", AWS_DEFAULT_REGION=None)
    assert f"{ACCESS_KEY}/" in proxy.requests[-1].headers["Authorization"]
    send(
        small,
        AWS_REGION="eu-west-1\n",
        AWS_ACCESS_KEY_ID=f'"{ACCESS_KEY}"',
        AWS_ENDPOINT_URL=f" {proxy.endpoint}\n",
    )
    assert "/eu-west-1/s3/" in proxy.requests[-1].headers["Authorization"]
    assert "no region's name" in send(small, AWS_REGION="Europe (Ireland)", status=2).stderr


def test_it_never_goes_anonymous_in_silence(rockpack, send, small, bucket, trust):
    send(small)
    words = ["pull", "small", "--from", bucket.s3(), "--trust", trust, "--dry-run"]
    errors = rockpack(*words, env=bucket.env(**NO_KEYS, AWS_SHARED_CREDENTIALS_FILE="typo")).stderr
    assert "without credentials: $AWS_SHARED_CREDENTIALS_FILE names typo" in errors
    assert "without credentials" not in rockpack(*words, env=bucket.env()).stderr


def credential_process(tmp_path, script):
    (tmp_path / "my keys.py").write_text(script)
    (tmp_path / "config").write_text(f'[default]\ncredential_process = {PYTHON} -S "{tmp_path}/my keys.py"\n')
    return NO_KEYS | {"AWS_CONFIG_FILE": tmp_path / "config"}


@pytest.mark.parametrize(
    ("expiry", "is_renewed"), [("2999-01-01T00:00:00Z", False), ("2001-01-01T00:00:00+02:00", True)]
)
def test_credential_process_runs_again_when_its_keys_expire(
    rockpack, key, small, bucket, tmp_path, expiry, is_renewed
):
    keys = {"Version": 1, "AccessKeyId": ACCESS_KEY, "SecretAccessKey": SECRET_KEY, "Expiration": expiry}
    script = "import os\nprint('ROCKPACK_KEY' in os.environ, file=open('calls', 'a'))\n"
    script += f"print({json.dumps(keys)!r})"
    env = bucket.env(**credential_process(tmp_path, script), ROCKPACK_KEY=key.read_text())
    rockpack("publish", small, "--to", bucket.s3(), env=env)
    calls = (tmp_path / "calls").read_text().split()
    assert (set(calls), len(calls) > 1) == ({"False"}, is_renewed)


@pytest.mark.parametrize("ending", ["", "raise SystemExit('hunter2')"])
def test_a_failing_credential_process_is_not_quoted(send, small, tmp_path, ending):
    errors = send(small, **credential_process(tmp_path, f"print('hunter2')\n{ending}"), status=1).stderr
    assert "credential_process" in errors and "hunter2" not in errors


def test_both_addressing_styles(send, small, bucket, proxy):
    send(small)
    assert proxy.requests[-1].target.startswith(f"/{bucket.name}/nightly/")
    host = f"localhost:{proxy.server_port}"  # libcurl itself resolves every name under it to loopback.
    send(
        small, to=bucket.s3("a b+é"), AWS_ENDPOINT_URL_S3=f"http://{host}/", AWS_S3_ADDRESSING_STYLE="virtual"
    )
    assert proxy.requests[-1].headers["Host"] == f"{bucket.name}.{host}"
    assert audit(bucket.files("a b+é")) == audit(bucket.files()) != {}


@pytest.mark.full
def test_tls_is_verified(rockpack, publish, small, trust, tmp_path):
    certificate = tmp_path / "minio/certs/public.crt"
    certificate.parent.mkdir(parents=True)
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "private.key"]
    run("openssl", "req", "-x509", *subject, *new_key, "-out", certificate, cwd=certificate.parent)
    with running_minio(tmp_path / "minio") as server:
        bucket = Bucket(server, server.make_bucket())
        to = ["--to", bucket.s3()]
        assert "AWS_CA_BUNDLE" in publish(small, *to, env=bucket.env(), status=1).stderr
        other_name = bucket.env(
            AWS_CA_BUNDLE=certificate, AWS_ENDPOINT_URL=f"https://localhost:{server.port}"
        )
        assert "certificate" in publish(small, *to, env=other_name, status=1).stderr
        publish(small, *to, env=bucket.env(AWS_CA_BUNDLE=certificate))

        pull = ["pull", "small", "--from", bucket.http(), "--trust", trust, "--into", "checkout"]
        assert "certificate" in rockpack(*pull, env={"no_proxy": "*"}, status=1).stderr
        rockpack(*pull, env={"no_proxy": "*", "SSL_CERT_FILE": certificate})
        assert (tmp_path / "checkout/small/__init__.py").exists()


def test_errors_name_the_key_the_cause_and_the_fix(send, small, bucket, proxy):
    def errors(status=1, **options):
        text = send(small, status, **options).stderr
        assert SECRET_KEY not in text
        return text

    assert re.search(
        r"s3://absent/\S+: NoSuchBucket.*help: create the bucket", errors(to="s3://absent"), re.S
    )
    wrong_secret = errors(AWS_SECRET_ACCESS_KEY="wrong")
    assert re.search(r"nightly/\S+: SignatureDoesNotMatch.*AWS_SECRET_ACCESS_KEY", wrong_secret, re.S)
    assert "no credentials" in errors(2, **NO_KEYS)
    assert "lack the access key or the secret" in errors(2, AWS_SECRET_ACCESS_KEY=None)
    assert "must look like https://HOST" in errors(2, AWS_ENDPOINT_URL_S3="127.0.0.1:1")
    proxy.answer = lambda request: faults.Reply(301, headers=(("x-amz-bucket-region", "eu-west-3"),))
    assert "the bucket is in eu-west-3" in errors()
    proxy.answer = faults.unavailable
    assert "tried 3 times" in errors(AWS_MAX_ATTEMPTS=3)


def test_parts_go_side_by_side_with_checksums(send, big, bucket, proxy):
    all_three = threading.Barrier(3, timeout=60)

    def answer(request):
        if "partNumber" in request.target:
            all_three.wait()
        return request.forward()

    proxy.answer = answer
    send(big)
    assert bucket.files()[BIG] == only(big, "*.whl").read_bytes()
    assert max(len(each.body) for each in proxy.requests) == PART_SIZE


@pytest.mark.parametrize("size", ["small", "big"])
@pytest.mark.full
def test_bytes_that_change_on_the_way_are_never_stored(send, bucket, proxy, request, size):
    def corrupt(request):
        if request.method == "PUT":
            request.body = request.body[:-1] + bytes([request.body[-1] ^ 1])
        return request.forward()

    proxy.answer = corrupt
    assert "changed on disk or on the way" in send(request.getfixturevalue(size), status=1).stderr
    assert bucket.files() == {}


FAULTS = [faults.unavailable, faults.reset, faults.lost_reply, faults.cut_short, faults.error_inside_200]


@pytest.mark.parametrize("fault", FAULTS)
def test_every_request_survives_a_fault(send, small, big, bucket, proxy, fault):
    proxy.break_first_attempts(fault)
    send(small)
    send(big)
    listed = audit(bucket.files())
    assert listed["simple/big/"] == {BIG}
    assert len(listed["simple/small/"]) == len(listed["conda/noarch/repodata.json.zst"]) == 1


@pytest.mark.parametrize(
    "fault", [faults.error_inside_200, lambda request: faults.Reply(200, b"  <Complete")]
)
@pytest.mark.full
def test_a_200_without_a_result_is_no_success(send, big, bucket, proxy, fault):
    def answer(request):
        return (
            fault(request) if request.method == "POST" and "uploadId" in request.target else request.forward()
        )

    proxy.answer = answer
    assert BIG in send(big, AWS_MAX_ATTEMPTS=2, status=1).stderr
    assert bucket.files() == {}
    proxy.answer = faults.Request.forward
    send(big)
    assert parts_sent(proxy) == [1, 2, 3]
    assert audit(bucket.files())["simple/big/"] == {BIG}


@pytest.mark.full
def test_a_conflict_starts_the_upload_again(send, small, big, bucket, proxy):
    conflicts = {"PUT": 1, "POST": 1}

    def answer(request):
        if "If-None-Match" in request.headers and conflicts.pop(request.method, 0):
            return faults.s3_error(409, "ConditionalRequestConflict")
        return request.forward()

    proxy.answer = answer
    send(small)
    send(big)
    assert parts_sent(proxy) == [1, 1, 2, 2, 3, 3]
    assert audit(bucket.files())["simple/big/"] == {BIG}


@pytest.mark.full
def test_an_upload_in_parts_never_replaces_a_file(send, big, bucket, proxy):
    def answer(request):
        if request.method == "POST" and "uploadId" in request.target:
            bucket.server.must("PUT", f"{bucket.name}/nightly/{BIG}", body=b"first")
        return request.forward()

    proxy.answer = answer
    assert "other bytes" in send(big, status=1).stderr
    assert bucket.files() == {BIG: b"first"}


def test_a_stall_times_out(send, small, proxy):
    proxy.answer = lambda request: time.sleep(10)
    assert "stalled for 1 s" in send(small, ROCKPACK_STALL_TIMEOUT=1, AWS_MAX_ATTEMPTS=1, status=1).stderr


def one_part_a_page(request):
    reply = request.forward()
    parts = re.findall(rb"<Part>.*?</Part>", reply.body) if "uploadId" in request.target else []
    if len(parts) > 1:
        number = re.search(rb"<PartNumber>(\d+)", parts[0])[1]
        more = b"<IsTruncated>true</IsTruncated><NextPartNumberMarker>%s</NextPartNumberMarker>" % number
        reply.body = b"<ListPartsResult>" + more + parts[0] + b"</ListPartsResult>"
    return reply


def test_a_rerun_pages_through_the_finished_parts_and_sends_the_rest(send, big, bucket, proxy):
    proxy.answer = lambda each: faults.unavailable(each) if "partNumber=3" in each.target else each.forward()
    send(big, AWS_MAX_ATTEMPTS=2, status=1)
    journals = set(big.glob(".upload-*"))
    proxy.requests.clear()
    proxy.answer = one_part_a_page
    send(big)
    assert parts_sent(proxy) == [3]
    assert any("part-number-marker=1" in each.target for each in proxy.requests)
    assert bucket.files()[BIG] == only(big, "*.whl").read_bytes()
    assert set(big.glob(".upload-*")) < journals


def publish_until_killed(dist, address, key, bucket, proxy, writes):
    """Kills the publisher once the server has taken that many writes. Returns whether it ended by itself."""
    taken = []

    def answer(request):
        reply = request.forward()
        if request.method in ("PUT", "POST"):
            taken.append(request)
            if len(taken) == writes:
                publisher.kill()
        return reply

    proxy.answer = answer
    command = [ROCKPACK, "publish", dist, "--to", address, "--key", key]
    publisher = subprocess.Popen(command, env=bucket.env(proxy), cwd=dist, stdout=subprocess.DEVNULL)
    status = publisher.wait()
    proxy.answer = faults.Request.forward
    assert status in (0, -9)
    return status == 0


@pytest.mark.full
@pytest.mark.parametrize("name", ["small", "dist", "big"])
def test_a_publisher_killed_at_each_step_leaves_a_valid_channel(send, key, bucket, proxy, request, name):
    dist = request.getfixturevalue(name)
    send(dist, to=bucket.s3("whole"))
    whole = bucket.files("whole")
    steps = 1
    while not publish_until_killed(dist, bucket.s3(str(steps)), key, bucket, proxy, steps):
        left = bucket.files(str(steps))
        audit(left)
        proxy.requests.clear()
        send(dist, to=bucket.s3(str(steps)))
        resent = [
            each.target.split("?")[0].replace("%2B", "+") for each in proxy.requests if each.method == "PUT"
        ]
        assert not any(
            target.endswith(key) for target in resent for key in left if key.endswith((".whl", ".conda"))
        )
        finished = bucket.files(str(steps))
        assert audit(finished) == audit(whole)
        # A shard's name is the digest of entries that hold the time.
        assert sorted(key.split("/shards/")[0] for key in finished) == sorted(
            key.split("/shards/")[0] for key in whole
        )
        steps += 1
    assert steps > len(whole)
