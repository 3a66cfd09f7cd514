"""Stand-ins for Amazon on loopback: its public front where that differs from MinIO, and moto."""

import json
import subprocess
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kit.clients import environment
from kit.fault_proxy import Reply, Request, s3_error
from kit.minio import ACCESS_KEY, REGION, Minio, free_port
from kit.programs import wait_until

# cosign sends a digest and says so. moto does not read that, and would hash it again.
MOTO_SERVER = """
import sys
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils
from moto import server
from moto.kms.utils import ECDSAPrivateKey

of_digest = ec.ECDSA(utils.Prehashed(hashes.SHA256()))
ECDSAPrivateKey.sign = lambda key, digest, _: key.private_key.sign(digest, of_digest)
server.main(sys.argv[1:])
"""


def as_amazons_front(request: Request) -> Reply:
    """A plus in the path is a space, and a reader who may not list the bucket gets 403 for a missing key."""
    request.target = request.target.replace("+", "%20")
    reply = request.forward()
    return s3_error(403, "AccessDenied") if reply.status == 404 else reply


@contextmanager
def running_moto(folder: Path) -> Iterator[Minio]:
    """The client for MinIO suits it too."""
    server = Minio(free_port())
    command = [
        str(environment("moto") / "bin/python"),
        "-c",
        MOTO_SERVER,
        "--host",
        "127.0.0.1",
        "--port",
        str(server.port),
    ]
    settings = {"HOME": str(folder), "AWS_EC2_METADATA_DISABLED": "true"}
    with open(folder / "moto.log", "w") as log:
        process = subprocess.Popen(command, cwd=folder, env=settings, stdout=log, stderr=log)
    try:
        wait_until(server.is_ready)
        yield server
    finally:
        process.kill()
        process.wait()


def make_kms_key(moto: Minio, kind: str = "ECC_NIST_P256") -> str:
    """Returns the key's address."""
    headers = {
        "X-Amz-Target": "TrentService.CreateKey",
        "Content-Type": "application/x-amz-json-1.1",
        "Authorization": f"AWS4-HMAC-SHA256 Credential={ACCESS_KEY}/20260101/{REGION}/kms/aws4_request",
    }
    body = json.dumps({"KeySpec": kind, "KeyUsage": "SIGN_VERIFY"}).encode()
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(moto.endpoint, body, headers)) as reply:
        return "awskms:///" + str(json.load(reply)["KeyMetadata"]["KeyId"])
