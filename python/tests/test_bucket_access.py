"""Credentials, refusals and secrets, against a real S3 server and small servers of our own."""

import contextlib
import http.server
import io
import json
import ssl
import subprocess
import threading

import gpufeed as gf
import numpy as np
import pytest
from seaweed import KEY, PUBLIC, SECRET, free_ports
from support import python

pytestmark = pytest.mark.buckets

np.save(_file := io.BytesIO(), np.arange(1000))
ARRAY = _file.getvalue()


def loads(address, **options):
    return gf.open({"y": address}, storage_options=options).column("y").tolist() == list(
        range(1000)
    )


@contextlib.contextmanager
def serving(answer, context=None):
    """Gives a server's address, and the paths that it has been asked for."""
    asked = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            status, headers, body = answer(self)
            self.send_response(status)
            for name, value in (headers | {"Content-Length": len(body)}).items():
                self.send_header(name, value)
            with contextlib.suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(body)

        do_PUT = do_GET

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http{'s' if context else ''}://127.0.0.1:{server.server_port}", asked
        finally:
            server.shutdown()


def test_keys_may_have_any_letters(s3):
    for name in "a b", "100%", "%41", "a#b", "a?b", "a+b=c&d", "grüße/猫", "a:b@c":
        assert loads(s3.upload(ARRAY, f"letters/{name}.npy"), **s3.options), name
        assert loads(s3.signed(f"data/letters/{name}.npy")), name
    assert len(gf.open("s3://data/letters/**/*.npy", storage_options=s3.options)) == 8000


def test_options_go_before_variables_and_are_not_mixed_with_them(s3, monkeypatch):
    address = s3.upload(ARRAY, "variables.npy")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3.url)
    assert loads(address)
    monkeypatch.setenv("AWS_SESSION_TOKEN", "stale")
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", f"http://127.0.0.1:{free_ports(1)[0]}")
    with pytest.raises(OSError, match=f"{address}: cannot connect.*check the endpoint"):
        loads(address)
    assert loads(address, **s3.options)
    assert loads(address, aws_access_key_id=KEY, secret_access_key=SECRET, endpoint=s3.url)


def test_a_machines_role_is_used_unless_its_metadata_is_disabled(s3, monkeypatch):
    role = {
        "AccessKeyId": KEY,
        "SecretAccessKey": SECRET,
        "Token": "",
        "Expiration": "2999-01-01T00:00:00Z",
    }
    address = s3.upload(ARRAY, "role.npy")

    def metadata(request):
        return 200, {}, json.dumps(role).encode() if request.path.endswith("/word") else b"word"

    with serving(metadata) as (url, asked):
        with pytest.raises(PermissionError, match=r"no credentials.*DISABLED.*~/.aws.*anon"):
            loads(address, endpoint_url=s3.url, metadata_endpoint=url)
        assert asked == []
        monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
        assert loads(
            s3.upload(ARRAY, "anyone.npy", PUBLIC),
            endpoint_url=s3.url,
            metadata_endpoint=url,
            anon=True,
        )
        assert asked == []
        assert loads(address, endpoint_url=s3.url, metadata_endpoint=url)
        assert len(asked) == 3


def test_a_silent_metadata_service_is_asked_once(s3, monkeypatch):
    monkeypatch.delenv("AWS_EC2_METADATA_DISABLED")
    ended = threading.Event()
    with serving(lambda _: (ended.wait(60) and 404, {}, b"")) as (url, asked):
        with pytest.raises(PermissionError, match="no credentials.*silent.*AWS_ACCESS_KEY_ID"):
            loads("s3://data/a.npy", endpoint_url=s3.url, metadata_endpoint=url)
        ended.set()
    assert len(asked) == 1


@pytest.mark.parametrize("name", ["ready", "*.npy", "folder/"])
def test_a_denial_and_a_missing_bucket_are_not_tried_again(proxy, name):
    cases = [
        ("data", {"secret": "hush"}, PermissionError, "denied.*check the credentials"),
        ("data", {"anon": True}, PermissionError, "denied.*credentials that may"),
        ("absent", {}, FileNotFoundError, 'no bucket "absent".*check its name'),
    ]
    for bucket, options, kind, words in cases:
        with pytest.raises(kind, match=f"s3://{bucket}/.*{words}") as caught:
            gf.open(f"s3://{bucket}/{name}", storage_options=proxy.options | options)
        assert not any(word in str(caught.value) for word in (KEY, SECRET, "hush", "tries"))
        assert proxy.set()["requests"] < 10


def test_no_secret_is_in_a_checkpoint_a_report_or_the_fullest_log(proxy, monkeypatch):
    address, signed = proxy.upload(ARRAY, "secrets.npy"), proxy.signed("data/secrets.npy")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_ENDPOINT_URL", proxy.url)
    monkeypatch.setenv("RUST_LOG", "trace")
    shown = []
    for source in address, signed:
        proxy.set(server_errors=0.3, cut_connections=0.15)
        with gf.Loader(data := gf.open(source), 100, shuffle=True) as loader:
            next(iter(loader))
            shown += map(
                repr, [data, loader, loader.state_dict(), loader.report(), vars(loader.report())]
            )
        for command in ["info"], ["info", "--json"]:
            ran = python("-m", "gpufeed", *command, source)
            shown += [ran.stdout, ran.stderr]
    proxy.set()
    shown.append(python("-m", "gpufeed", "info", signed + "0", status=1).stderr)
    text = "\n".join(shown)
    assert "is made again" in text and "access is denied" in text
    assert not any(word in text for word in (KEY, SECRET, signed[-64:], "X-Amz"))


def test_https_needs_a_certificate_that_is_trusted(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    uses = "-addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=critical,CA:FALSE"
    subprocess.run(
        [*request.split(), *uses.split(), "-keyout", key, "-out", certificate], check=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)

    def ranges(request):
        if request.path != "/a.npy":
            return 404, {}, b""
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        return 206, {"Content-Range": f"bytes {first}-{last}/{len(ARRAY)}"}, ARRAY[first : last + 1]

    with serving(ranges, context) as (url, _):
        with pytest.raises(OSError, match="certificate.*SSL_CERT_FILE"):
            loads(f"{url}/a.npy")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert loads(f"{url}/a.npy")
