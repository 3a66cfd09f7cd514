"""A real MinIO on loopback, and a small S3 client to look into it that shares no code with rockpack."""

import hashlib
import hmac
import http.client
import json
import os
import socket
import ssl
import subprocess
import time
import urllib.parse
import uuid
import xml.etree.ElementTree as ElementTree
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from kit.clients import client

ACCESS_KEY = "test-access-key"
SECRET_KEY = "test-secret-key-0123456789"
REGION = "us-east-1"


def free_port() -> int:
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def _signature(canonical_request: str, stamp: str, scope: list[str]) -> str:
    key = f"AWS4{SECRET_KEY}".encode()
    for part in scope:
        key = hmac.digest(key, part.encode(), "sha256")
    digest = hashlib.sha256(canonical_request.encode()).hexdigest()
    return hmac.digest(
        key, f"AWS4-HMAC-SHA256\n{stamp}\n{'/'.join(scope)}\n{digest}".encode(), "sha256"
    ).hex()


class Minio:
    def __init__(self, port: int, certificate: Path | None = None) -> None:
        self.port = port
        self.certificate = certificate
        self.endpoint = f"{'https' if certificate else 'http'}://127.0.0.1:{port}"

    @property
    def env(self) -> dict[str, str]:
        """What rockpack needs to reach it, with the user's own AWS files out of sight."""
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            "AWS_EC2_METADATA_DISABLED": "true",
            "no_proxy": "*",
        }

    def connect(self) -> http.client.HTTPConnection:
        if self.certificate:
            context = ssl.create_default_context(cafile=self.certificate)
            return http.client.HTTPSConnection("127.0.0.1", self.port, context=context)
        return http.client.HTTPConnection("127.0.0.1", self.port)

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: bytes = b"",
        service: str = "s3",
    ) -> tuple[int, bytes]:
        """A signed request for "bucket/key"."""
        target = "/" + urllib.parse.quote(path)
        pairs = urllib.parse.urlencode(sorted((query or {}).items()), quote_via=urllib.parse.quote)
        stamp = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        digest = hashlib.sha256(body).hexdigest()
        headers = {"host": f"127.0.0.1:{self.port}", "x-amz-content-sha256": digest, "x-amz-date": stamp}
        names = ";".join(headers)
        lines = "".join(f"{name}:{value}\n" for name, value in headers.items())
        scope = [stamp[:8], REGION, service, "aws4_request"]
        signature = _signature("\n".join([method, target, pairs, lines, names, digest]), stamp, scope)
        credential = "/".join([ACCESS_KEY, *scope])
        headers["authorization"] = (
            f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders={names}, Signature={signature}"
        )
        if service == "sts":
            headers["content-type"] = "application/x-www-form-urlencoded"
        connection = self.connect()
        try:
            connection.request(method, f"{target}?{pairs}", body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()
        finally:
            connection.close()

    def must(
        self, method: str, path: str, query: Mapping[str, str] | None = None, body: bytes = b""
    ) -> bytes:
        status, reply = self.request(method, path, query, body)
        if status >= 300:
            raise AssertionError(f"{method} {path} got {status}: {reply!r}")
        return reply

    def make_bucket(self, public: bool = True) -> str:
        """Returns a new bucket's name. Anyone can read a public one at <endpoint>/<bucket>/<key>."""
        bucket = f"bucket-{uuid.uuid4().hex[:12]}"
        self.must("PUT", bucket)
        if public:
            rule = {
                "Effect": "Allow",
                "Principal": "*",
                "Action": "s3:GetObject",
                "Resource": f"arn:aws:s3:::{bucket}/*",
            }
            policy = {"Version": "2012-10-17", "Statement": [rule]}
            self.must("PUT", bucket, {"policy": ""}, json.dumps(policy).encode())
        return bucket

    def get(self, path: str) -> bytes | None:
        status, reply = self.request("GET", path)
        return reply if status == 200 else None

    def keys(self, bucket: str, prefix: str = "") -> list[str]:
        listing = ElementTree.fromstring(self.must("GET", bucket, {"list-type": "2", "prefix": prefix}))
        return [key.text or "" for key in listing.findall(".//{*}Key")]

    def session_env(self) -> dict[str, str]:
        """As `env`, with temporary credentials that work only with their session token."""
        _, reply = self.request("POST", "", body=b"Action=AssumeRole&Version=2011-06-15", service="sts")
        document = ElementTree.fromstring(reply)
        tags = {
            "AWS_ACCESS_KEY_ID": "AccessKeyId",
            "AWS_SECRET_ACCESS_KEY": "SecretAccessKey",
            "AWS_SESSION_TOKEN": "SessionToken",
        }
        return self.env | {name: document.findtext(f".//{{*}}{tag}", "") for name, tag in tags.items()}

    def is_ready(self) -> bool:
        try:
            return self.request("GET", "")[0] == 200
        except OSError:
            return False


@contextmanager
def running_minio(folder: Path) -> Iterator[Minio]:
    """Serves TLS if folder/certs has public.crt and private.key. Buckets answer at <bucket>.localhost."""
    (folder / "certs").mkdir(parents=True, exist_ok=True)
    certificate = folder / "certs/public.crt"
    server = Minio(free_port(), certificate if certificate.exists() else None)
    settings = {
        "HOME": str(folder),
        "MINIO_UPDATE": "off",
        "MINIO_BROWSER": "off",
        "MINIO_DOMAIN": "localhost",
        "MINIO_ROOT_USER": ACCESS_KEY,
        "MINIO_ROOT_PASSWORD": SECRET_KEY,
    }
    command = [str(client("minio")), "server", "data", "--certs-dir", "certs"]
    command += ["--address", f"127.0.0.1:{server.port}"]
    with open(folder / "minio.log", "w") as log:
        process = subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not server.is_ready():
            if process.poll() is not None or time.monotonic() > deadline:
                raise AssertionError(f"MinIO did not start:\n{(folder / 'minio.log').read_text()}")
            time.sleep(0.1)
        yield server
    finally:
        process.kill()
        process.wait()
