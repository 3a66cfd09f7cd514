"""What follows a build: verifying and publishing."""

import json
import os

from benchmarks.bench import Bench
from benchmarks.measure import Run, measure
from kit.clients import client
from kit.minio import ACCESS_KEY, SECRET_KEY, Minio, running_minio
from kit.programs import PYTHON, ROCKPACK, only, run


def verify(bench: Bench) -> None:
    peer = bench.auditwheel("large")
    bench.build("`large`, to verify", bench.workload("large"), repeats=1)
    checks = json.loads(only(bench.dist, "evidence/*.json").read_text())["checks"]
    static = sum(check["seconds"] for check in checks if check["level"] == "static")
    command = [ROCKPACK, "verify", bench.dist, "--level", "load", "--python", PYTHON, "--no-cache"]
    load = bench.median(lambda: measure("`large`, verify --level load: rockpack", *command))
    for text, seconds, most in (
        ("Static checks on the plan", static, 2),
        ("verify --level load", load.wall, 15),
    ):
        bench.report.goal(
            f"{text} of `large`: share of auditwheel's time", 100 * seconds / peer.wall, "%", most=most
        )


def rclone_settings(server: Minio) -> dict[str, str | None]:
    return {
        "RCLONE_CONFIG": os.devnull,
        "RCLONE_S3_PROVIDER": "Minio",
        "RCLONE_S3_ENDPOINT": server.endpoint,
        "RCLONE_S3_ACCESS_KEY_ID": ACCESS_KEY,
        "RCLONE_S3_SECRET_ACCESS_KEY": SECRET_KEY,
        "AWS_CA_BUNDLE": None,
    }


def publish(bench: Bench) -> None:
    text = "Upload of `large`"
    bench.build("`large`, to upload", bench.workload("large"), repeats=1)
    bench.check_dist("large")
    wheel = only(bench.dist, "*.whl")
    with bench.scratch() as folder, running_minio(folder / "minio") as server:
        run(ROCKPACK, "keygen", folder / "release")

        def upload(label: str, bucket: str, *command: object) -> Run:
            measured = measure(f"{text}: {label}", *command, env={**server.env, **rclone_settings(server)})
            key = next(key for key in server.keys(bucket) if key.endswith(wheel.name))
            if server.get(f"{bucket}/{key}") != wheel.read_bytes():
                raise AssertionError(f"{label} did not upload the wheel as it is")
            return measured

        def with_rclone() -> Run:
            bucket = server.make_bucket()
            return upload("rclone copy", bucket, client("rclone"), "copy", wheel, f":s3:{bucket}/nightly")

        def with_rockpack() -> Run:
            bucket, config = server.make_bucket(), folder / "rockpack.yaml"
            config.write_text(
                f"schema: 1\nchannels:\n  nightly: {{url: 's3://{bucket}/nightly', require: static}}\n"
            )
            options = ["--config", config, "--to", "nightly", "--key", folder / "release.key"]
            return upload("rockpack", bucket, ROCKPACK, "publish", bench.dist, *options)

        peer, own = bench.median(with_rclone), bench.median(with_rockpack)
    bench.report.race(text, own, "rclone copy", peer.wall, least=1)
    bench.report.memory(text, own, 256)
