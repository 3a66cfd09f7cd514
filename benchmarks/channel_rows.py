"""What one night costs a channel that has many nights behind it."""

import json
import subprocess
import urllib.parse
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import Bench
from benchmarks.measure import measure
from benchmarks.report import MB
from kit.fault_proxy import Reply, Request, fault_proxy
from kit.minio import running_minio
from kit.programs import ROCKPACK, run
from kit.releases import Bucket
from kit.wheels import KERNEL, compile_module, write_wheel

GPUS = "gfx900,gfx906,gfx908,gfx90a,gfx1010,gfx1011,gfx1012,gfx1030,gfx1031,gfx1032"
FIRST, TONIGHT = "dev1000", "dev2000"


@dataclass(frozen=True)
class Night:
    seconds: float
    requests: int
    most_writes: int
    page_bytes: int
    other_bytes: int


def build_night(folder: Path, module: bytes, mark: str) -> Path:
    """60 files of one package: ten GPUs, three Pythons and two formats."""
    tags = [f"cp3{minor}-cp3{minor}-linux_x86_64" for minor in (11, 12, 13)]
    wheels = [write_wheel(folder / "in", "app", module, version=f"1.0.{mark}", tag=tag) for tag in tags]
    flags = ["--gpu", GPUS, "--each-gpu", "--format", "wheel,conda", "--verify", "static"]
    run(ROCKPACK, "build", *wheels, *flags, "--runtime", "system", "-o", folder / mark, cwd=folder)
    return folder / mark


def with_history(key: str, page: bytes, nights: int) -> bytes:
    """A page of the first night, with its entries repeated under the versions of later ones."""

    def repeated(text: str) -> list[str]:
        return [text.replace(FIRST, f"dev{1000 + number}") for number in range(nights)]

    if key.endswith(".json.zst"):
        plain = with_history(key.removesuffix(".zst"), zstd(page, "-d"), nights)
        return zstd(plain)
    if "simple/app/" in key:
        lines = page.decode().splitlines(keepends=True)
        return "".join("".join(repeated(line)) if FIRST in line else line for line in lines).encode()
    document = json.loads(page)
    if "files" in document:
        document["files"] = [
            each for text in repeated(json.dumps(document["files"])) for each in json.loads(text)
        ]
        return json.dumps(document, indent=2).encode()
    for text in repeated(json.dumps(document["packages.conda"])):
        document["packages.conda"] |= json.loads(text)
    return json.dumps(document).encode()


def zstd(data: bytes, *flags: str) -> bytes:
    return subprocess.run(["zstd", "-c", *flags], input=data, capture_output=True, check=True).stdout


def lists_releases(key: str) -> bool:
    return key.endswith(
        ("simple/app/", "simple/app/index.html", "catalog/app.json", "repodata.json", ".json.zst")
    )


def one_more_night(bucket: Bucket, nights: int, publish: Callable[[str], list[object]]) -> Night:
    run(*publish(FIRST), env=bucket.env())
    for key, page in bucket.files().items():
        if lists_releases(key):
            bucket.server.must("PUT", f"{bucket.name}/nightly/{key}", body=with_history(key, page, nights))
    moved: list[tuple[str, int]] = []

    def count(request: Request) -> Reply:
        reply = request.forward()
        moved.append((urllib.parse.unquote(request.target), len(request.body) + len(reply.body)))
        return reply

    with fault_proxy(bucket.server.port) as proxy:
        proxy.answer = count
        seconds = measure(f"A night after {nights}", *publish(TONIGHT), env=bucket.env(proxy)).wall
    writes = Counter(
        each.target for each in proxy.requests if each.method == "PUT" and "probe" not in each.target
    )
    listed = json.loads(bucket.server.get(f"{bucket.name}/nightly/catalog/app.json") or "{}")["files"]
    if len(listed) != 60 * (nights + 1):
        raise AssertionError(f"the catalog lists {len(listed)} files after {nights} nights and one more")
    pages = sum(size for key, size in moved if lists_releases(key) or "/shards/" in key)
    return Night(seconds, len(moved), max(writes.values()), pages, sum(size for _, size in moved) - pages)


def nights(bench: Bench) -> None:
    with bench.scratch() as folder, running_minio(folder / "minio") as server:
        run(ROCKPACK, "keygen", folder / "release")
        module = compile_module(folder, KERNEL, "launch()", gpus=GPUS.split(","))
        dists = {mark: build_night(folder, module, mark) for mark in (FIRST, TONIGHT)}

        def after(count: int) -> Night:
            bucket, config = Bucket(server, server.make_bucket()), folder / "channel.yaml"
            config.write_text(
                json.dumps({"channels": {"nightly": {"url": bucket.s3(), "require": "static"}}})
            )
            flags = ["--config", config, "--to", "nightly", "--key", folder / "release.key"]
            return one_more_night(bucket, count, lambda mark: [ROCKPACK, "publish", dists[mark], *flags])

        few, many = after(30), after(300)
    text = "A night after 300, against one after 30"
    bench.report.goal(f"{text}: requests", many.requests / few.requests, most=1.05)
    bench.report.goal(f"{text}: bytes besides the pages", many.other_bytes / few.other_bytes, most=1.05)
    bench.report.goal(f"{text}: time", many.seconds / few.seconds)
    bench.report.goal("A night after 300: most writes of one page", many.most_writes, "", most=1)
    bench.report.goal("A night after 300: pages read and written", many.page_bytes / MB, " MB")
