"""Keys, buckets and a small dist, for the tests of all that comes after a build."""

import shutil

import pytest

from kit.amazon import running_moto
from kit.fault_proxy import fault_proxy
from kit.minio import running_minio
from kit.pair import TEST, Pair
from kit.programs import ROCKPACK, run
from kit.releases import NIGHTLY, Bucket, build_nights, build_tool, folder_files


@pytest.fixture(scope="session")
def minio(tmp_path_factory):
    folder = tmp_path_factory.mktemp("minio")
    with running_minio(folder) as server:
        yield server
    shutil.rmtree(folder)


@pytest.fixture
def bucket(minio):
    return Bucket(minio, minio.make_bucket())


@pytest.fixture(scope="session")
def moto(tmp_path_factory):
    with running_moto(tmp_path_factory.mktemp("moto")) as server:
        yield server


@pytest.fixture(params=["bucket", "folder"])
def place(request, bucket, tmp_path):
    """A channel's address, and a function that returns its files."""
    if request.param == "bucket":
        return bucket.s3(), bucket.files
    return tmp_path / "a channel, é", lambda: folder_files(tmp_path / "a channel, é")


@pytest.fixture(scope="session")
def nights(tmp_path_factory):
    """Five nights' dists of `app`. Never change them."""
    return build_nights(tmp_path_factory.mktemp("nights"), 5)


@pytest.fixture
def proxy(minio):
    with fault_proxy(minio.port) as started:
        yield started


@pytest.fixture(scope="session")
def key(tmp_path_factory):
    """The private key. The public one is beside it, as .pub."""
    prefix = tmp_path_factory.mktemp("key") / "release"
    run(ROCKPACK, "keygen", prefix)
    return prefix.with_suffix(".key")


@pytest.fixture
def trust(key):
    return key.with_suffix(".pub")


@pytest.fixture
def publish(rockpack, key):
    return lambda dist, *words, **options: rockpack("publish", dist, "--key", key, *words, **options)


@pytest.fixture(scope="session")
def shared_dist(tmp_path_factory):
    return build_tool(tmp_path_factory.mktemp("tool"), NIGHTLY)


@pytest.fixture
def dist(shared_dist, tmp_path):
    """`tool` and the library package that it needs, as wheels and conda packages, verified up to load."""
    return shutil.copytree(shared_dist, tmp_path / "dist")


@pytest.fixture(scope="session")
def shared_pair(tmp_path_factory, key):
    pair = Pair(tmp_path_factory.mktemp("pair"), key)
    pair.configure(TEST)
    pair.build()
    pair.verify()
    return pair.folder


@pytest.fixture
def pair(shared_pair, key, tmp_path):
    """`app` and `work`, which have passed on the mock GPU with one test."""
    return Pair(shutil.copytree(shared_pair, tmp_path, dirs_exist_ok=True), key)
