import pytest

from kit.installers import build_pure
from kit.projects import write_config


@pytest.fixture
def put(publish, tmp_path):
    """Publishes a package with no code to ./channel, and returns its dist. Takes build_pure's arguments.

    The config also has the channel `release`. Neither asks for more than the static level.
    """
    write_config(
        tmp_path, channels={name: {"url": name, "require": "static"} for name in ["channel", "release"]}
    )

    def put(name, version, *requirements, to="channel", **options):
        dist = build_pure(tmp_path / f"{name}-{version}", name, version, *requirements, **options)
        publish(dist, "--to", to)
        return dist

    return put


@pytest.fixture
def channel(tmp_path):
    return tmp_path / "channel"
