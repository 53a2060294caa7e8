"""Proxies and certificates, against a proxy and a TLS server on loopback."""

import select
import shutil
import socket
import socketserver
import ssl
import subprocess
import threading
from base64 import b64encode
from contextlib import suppress
from urllib.parse import urlsplit

import pytest
from models.calling import send
from scripted_server import error

import moot

LOGIN = "me:proxy%40password"
CREDENTIALS = b64encode(b"me:proxy@password").decode()


class Relay(socketserver.BaseRequestHandler):
    def handle(self):
        head = self.request.recv(65536)
        method, target, _ = head.decode().split(" ", 2)
        self.server.methods.append(method)
        if CREDENTIALS.encode() not in head:
            self.request.sendall(b"HTTP/1.1 407 Who?\r\nContent-Length: 0\r\n\r\n")
            return
        port = urlsplit(f"//{target}" if method == "CONNECT" else target).port
        with socket.create_connection(("127.0.0.1", port)) as onward, suppress(ConnectionError):
            if method == "CONNECT":
                self.request.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
            else:
                onward.sendall(head)
            other = {self.request: onward, onward: self.request}
            while data := (ready := select.select(list(other), [], [])[0][0]).recv(65536):
                other[ready].sendall(data)


@pytest.fixture
def proxy():
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        relay.methods = []
        relay.address = f"127.0.0.1:{relay.server_address[1]}"
        threading.Thread(target=relay.serve_forever, args=(0.01,), daemon=True).start()
        yield relay
        relay.shutdown()


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program")
    folder = tmp_path_factory.mktemp("certificates")
    make = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    make += " -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem"
    for command in (make, "rehash ."):
        subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder / "server.pem"


@pytest.fixture
def secure(servers, certificate, monkeypatch):
    for variable in ("SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"):
        monkeypatch.delenv(variable, raising=False)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
    return servers(tls=tls)


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE"])
def test_a_private_authority_is_trusted_once_named(secure, certificate, monkeypatch, variable):
    with pytest.raises(moot.BadInput, match=r"not trusted.*SSL_CERT_FILE"):
        send(base_urls=[secure.url])
    monkeypatch.setenv(variable, str(certificate.parent if "DIR" in variable else certificate))
    assert send(base_urls=[secure.url]).text == secure.calls[0].reply


def test_a_missing_certificate_file_is_named(secure, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", "nowhere.pem")
    with pytest.raises(moot.BadInput, match="REQUESTS_CA_BUNDLE names nowhere"):
        send(base_urls=[secure.url])


def test_https_is_tunnelled(secure, certificate, proxy, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setenv("HTTPS_PROXY", f"http://{LOGIN}@{proxy.address}")
    send(base_urls=[secure.url])
    assert proxy.methods == ["CONNECT"]
    assert CREDENTIALS not in str(secure.calls[0].headers)
    monkeypatch.setenv("HTTPS_PROXY", f"http://me:wrong-password@{proxy.address}")
    with pytest.raises(moot.BadInput, match="407") as refused:
        send(base_urls=[secure.url])
    assert "wrong-password" not in str(refused.value)


@pytest.mark.parametrize(
    ("exempt", "methods"),
    [("other.example", ["POST"]), ("a, 127.0.0.1", []), ("127.0.0.0/8", []), ("*", [])],
)
def test_no_proxy(server, proxy, monkeypatch, exempt, methods):
    monkeypatch.setenv("http_proxy", f"{LOGIN}@{proxy.address}")
    monkeypatch.setenv("NO_PROXY", exempt)
    send(base_urls=[server.url])
    assert (proxy.methods, len(server.calls)) == (methods, 1)


def test_the_proxys_password_is_never_shown(server, proxy, monkeypatch, dead_end):
    server.script = lambda call: error(401, f"Not {LOGIN}, proxy@password or {CREDENTIALS}")
    monkeypatch.setenv("HTTP_PROXY", f"http://{LOGIN}@{proxy.address}")
    with pytest.raises(moot.BadInput, match=r"'Not me:\[key\], \[key\] or \[key\]'"):
        send(base_urls=[server.url])
    monkeypatch.setenv("HTTP_PROXY", dead_end.replace("//", f"//{LOGIN}@"))
    with pytest.raises(moot.MootError, match=r"Cannot connect to the proxy 127\.0\.0\.1"):
        send(base_urls=[server.url])
