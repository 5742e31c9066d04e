"""A real S3 server on the loopback address, with dummy keys, and a proxy to put before it."""

import contextlib
import hashlib
import hmac
import http.client
import json
import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from urllib.parse import quote, urlencode

KEY, SECRET = "dummy-key-4711", "dummy-secret-0815"
# It may read objects, but not list them.
READER_KEY = "dummy-reader-42"
# Anyone may read the second.
BUCKET, PUBLIC = "data", "public"
IDENTITIES = [
    {
        "name": "owner",
        "credentials": [{"accessKey": KEY, "secretKey": SECRET}],
        "actions": ["Admin", "Read", "List", "Write"],
    },
    {
        "name": "reader",
        "credentials": [{"accessKey": READER_KEY, "secretKey": SECRET}],
        "actions": ["Read"],
    },
    {"name": "anonymous", "actions": [f"Read:{PUBLIC}", f"List:{PUBLIC}"]},
]


def call(port, method, target, body=None):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=120)) as server:
        server.request(method, target, body)
        response = server.getresponse()
        return response.status, response.read()


class Endpoint:
    def __init__(self, port):
        self.port, self.url = port, f"http://127.0.0.1:{port}"
        self.options = {"endpoint_url": self.url, "key": KEY, "secret": SECRET}

    def signed(self, path, method="GET"):
        """The address of "bucket/key", signed in its query for one method."""
        now = time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
        scope, path = f"{now[:8]}/us-east-1/s3/aws4_request", "/" + quote(path)
        query = urlencode(
            {
                "X-Amz-Algorithm": "AWS4-HMAC-SHA256",
                "X-Amz-Credential": f"{KEY}/{scope}",
                "X-Amz-Date": now,
                "X-Amz-Expires": 3600,
                "X-Amz-SignedHeaders": "host",
            }
        )
        request = f"{method}\n{path}\n{query}\nhost:127.0.0.1:{self.port}\n\nhost\nUNSIGNED-PAYLOAD"
        text = f"AWS4-HMAC-SHA256\n{now}\n{scope}\n{hashlib.sha256(request.encode()).hexdigest()}"
        signature = f"AWS4{SECRET}".encode()
        for part in [*scope.split("/"), text]:
            signature = hmac.digest(signature, part.encode(), "sha256")
        return f"{self.url}{path}?{query}&X-Amz-Signature={signature.hex()}"

    def send(self, method, path, body=None):
        status, answer = call(self.port, method, self.signed(path, method)[len(self.url) :], body)
        if status >= 300:
            raise OSError(f"{method} {path}: {status} {answer!r}")
        return answer

    def upload(self, source, key, bucket=BUCKET):
        """Stores bytes, a file or a whole folder, and returns the address."""
        if isinstance(source, bytes):
            self.send("PUT", f"{bucket}/{key}", source)
        elif Path(source).is_dir():
            for inner in Path(source).iterdir():
                self.upload(inner, f"{key}/{inner.name}", bucket)
        else:
            self.upload(Path(source).read_bytes(), key, bucket)
        return f"s3://{bucket}/{key}"


class Proxy(Endpoint):
    def set(self, **settings):
        """Replaces the settings of programs/proxy.py, and returns its counts since the last call."""
        return json.loads(call(self.port, "POST", "/_proxy", json.dumps(settings))[1])


def free_ports(count):
    with contextlib.ExitStack() as stack:
        held = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in held]


@contextlib.contextmanager
def seaweed(folder):
    """Runs SeaweedFS, which keeps its files in an empty folder."""
    assert "GPUFEED_WEED" in os.environ, "source .ci/tools, or set GPUFEED_WEED to SeaweedFS's weed"
    folder = Path(folder).resolve()
    (folder / "s3.json").write_text(json.dumps({"identities": IDENTITIES}))
    names = [
        f"{part}.port{kind}"
        for part in ("s3", "master", "volume", "filer")
        for kind in ("", ".grpc")
    ]
    ports = free_ports(len(names))
    command = [
        *[os.environ["GPUFEED_WEED"], "server", f"-dir={folder}", "-master.telemetry=false"],
        *["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.port.iceberg=0", "-s3.config=s3.json"],
        *["-master.volumeSizeLimitMB=1024", "-volume.max=100", "-volume.minFreeSpace=0"],
        *["-master.raftHashicorp", "-master.electionTimeout=1s"],
        *["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"],
        *[f"-{name}={port}" for name, port in zip(names, ports, strict=True)],
    ]
    # It would take AWS_ variables for an account.
    environment = {"HOME": str(folder)}
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
    ):
        try:
            endpoint, deadline = Endpoint(ports[0]), time.monotonic() + 120
            steps = [(BUCKET, None), (PUBLIC, None), (f"{BUCKET}/ready", bytes(4096))]
            while steps:
                try:
                    endpoint.send("PUT", *steps[0])
                    steps.pop(0)
                except OSError as error:
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise RuntimeError((folder / "log").read_text()[-4000:]) from error
                    time.sleep(0.1)
            yield endpoint
        finally:
            server.kill()
            # No flag moves these.
            for name, port in zip(names, ports, strict=True):
                Path(f"/tmp/seaweedfs-{name.split('.')[0]}-grpc-{port}.sock").unlink(
                    missing_ok=True
                )


@contextlib.contextmanager
def proxied(endpoint):
    command = [sys.executable, Path(__file__).parent / "programs/proxy.py", str(endpoint.port)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        try:
            yield Proxy(int(child.stdout.readline()))
        finally:
            child.kill()
