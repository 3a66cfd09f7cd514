"""A packaged rockpack brings its own libcurl, and still trusts the certificates of the host."""

import http.server
import ssl
import threading
from functools import partial

import pytest

from kit.programs import ROCKPACK, only, run
from kit.store import BUILD, SOURCE

pytestmark = [pytest.mark.unsanitized, pytest.mark.full]


@pytest.fixture
def address(tmp_path):
    """An empty folder over HTTPS, whose certificate is server.crt."""
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", "server.key"]
    run("openssl", "req", "-x509", *subject, *new_key, "-out", "server.crt", cwd=tmp_path)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "server.crt", tmp_path / "server.key")
    (tmp_path / "served").mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"https://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_https_finds_them_where_each_distribution_keeps_them(address, tmp_path):
    run(SOURCE / "packaging/build.sh", tmp_path / "dist", env={"ROCKPACK_BUILD": BUILD})
    run("tar", "-xf", only(tmp_path, "dist/*.tar.zst"), "--strip-components=1", cwd=tmp_path)
    run(ROCKPACK, "keygen", tmp_path / "release")

    def pull_with_certificate_at(place):
        host = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/etc", "--ro-bind", "server.crt", place]
        pull = [tmp_path / "bin/rockpack", "pull", "k", "--from", address, "--trust", "release.pub"]
        env = {"SSL_CERT_FILE": None, "no_proxy": "*"}
        return run(*host, *pull, "--format", "conda", cwd=tmp_path, env=env, status=1).stderr

    assert "certificate" in pull_with_certificate_at("/etc/elsewhere.crt")
    debian, fedora = "/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt"
    suse, arch = "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"
    for place in (debian, fedora, suse, arch):
        assert "it has no catalog.json" in pull_with_certificate_at(place)
