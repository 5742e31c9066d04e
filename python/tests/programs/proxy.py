"""An HTTP proxy on the loopback address that adds latency and faults, and counts what passes.

    python proxy.py UPSTREAM_PORT

It prints its own port, and ends when its input is closed. POST /_proxy with some of SETTINGS as
JSON replaces the settings. It answers with the counts since the last such call.

Bodies go from socket to socket within the kernel, so it takes little time from a benchmark.
"""

import collections
import contextlib
import fcntl
import json
import os
import random
import resource
import socket
import struct
import sys
import threading
import time

SETTINGS = {
    "latency": 0.0,  # seconds before each request is passed on
    # The share of requests that fail in each way.
    "throttled": 0.0,
    "server_errors": 0.0,
    "timeouts": 0.0,
    "cut_connections": 0.0,
}
FAULTS = list(SETTINGS)[1:]
PIPE_BYTES = 256 << 10


class State:
    def __init__(self):
        self.lock = threading.Lock()
        self.counts = collections.Counter()
        self.in_flight = 0
        self.set({})

    def set(self, settings):
        with self.lock:
            self.settings, self.random = SETTINGS | settings, random.Random(0)
            names = ["requests", "bytes", "connections", "most_in_flight", *FAULTS]
            counts, self.counts = self.counts, collections.Counter()
            return {name: counts[name] for name in names}

    def count(self, name, number=1):
        with self.lock:
            self.counts[name] += number

    @contextlib.contextmanager
    def request(self):
        """Counts a request, and gives its fault or None."""
        with self.lock:
            self.in_flight += 1
            self.counts["most_in_flight"] = max(self.counts["most_in_flight"], self.in_flight)
            shares = [self.settings[name] for name in FAULTS]
            [fault] = self.random.choices([*FAULTS, None], [*shares, max(0, 1 - sum(shares))])
            self.counts.update(["requests", fault])
        try:
            yield fault
        finally:
            with self.lock:
                self.in_flight -= 1


def take(source, count):
    data = source.recv(count, socket.MSG_WAITALL) if count else b""
    if len(data) < count:
        raise ConnectionError
    return data


def take_until(source, mark):
    """Leaves what follows the mark in the socket."""
    data = b""
    while not data.endswith(mark):
        seen = data + source.recv(4096, socket.MSG_PEEK)
        if seen == data:
            raise ConnectionError
        end = seen.find(mark)
        data += take(source, (len(seen) if end < 0 else end + len(mark)) - len(data))
    return data


def take_head(source):
    """Its bytes, and its length of body, which is None for a chunked one."""
    head = take_until(source, b"\r\n\r\n")
    fields = dict(line.partition(b":")[::2] for line in head.lower().split(b"\r\n"))
    return head, None if b"transfer-encoding" in fields else int(fields.get(b"content-length", 0))


def answer(client, status, body):
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())


class Relay:
    """One client's connection."""

    def __init__(self, client, upstream, pipe, state):
        self.client, self.upstream, self.pipe, self.state = client, upstream, pipe, state
        self.is_new = True

    def move(self, source, target, count):
        while count:
            held = os.splice(source.fileno(), self.pipe[1], min(count, PIPE_BYTES))
            if not held:
                raise ConnectionError
            count -= held
            if target is self.client:
                self.state.count("bytes", held)
            while held:
                held -= os.splice(self.pipe[0], target.fileno(), held)

    def serve_one(self):
        head, length = take_head(self.client)
        if head.startswith(b"POST /_proxy "):
            counts = self.state.set(json.loads(take(self.client, length)))
            return answer(self.client, "200 OK", json.dumps(counts))
        self.state.count("connections", self.is_new)
        self.is_new = False
        with self.state.request() as fault:
            time.sleep(self.state.settings["latency"])
            if fault in (None, "cut_connections"):
                return self.forward(head, length, is_cut=fault is not None)
            take(self.client, length)
            if fault == "timeouts":
                # This returns when the client hangs up.
                self.client.recv(1)
                raise ConnectionError
            status, code = (
                ("503 Slow Down", "SlowDown")
                if fault == "throttled"
                else ("500 Internal Server Error", "InternalError")
            )
            return answer(self.client, status, f"<Error><Code>{code}</Code></Error>")

    def forward(self, request, length, is_cut):
        self.upstream.sendall(request)
        self.move(self.client, self.upstream, length)
        head, length = take_head(self.upstream)
        if request.startswith(b"HEAD "):
            length = 0
        if is_cut:
            # A long body is cut in the middle, and anything else before its head.
            if length and length > 1024:
                self.client.sendall(head)
                self.move(self.upstream, self.client, length // 2)
            else:
                self.client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            raise ConnectionError
        self.client.sendall(head)
        if length is not None:
            return self.move(self.upstream, self.client, length)
        while length != 0:
            line = take_until(self.upstream, b"\r\n")
            length = int(line, 16)
            self.client.sendall(line)
            self.move(self.upstream, self.client, length + 2)
        return None


def serve(client, port, state):
    pipe = os.pipe()
    with contextlib.suppress(OSError):
        fcntl.fcntl(pipe[1], fcntl.F_SETPIPE_SZ, PIPE_BYTES)
    with (
        contextlib.suppress(OSError),
        client,
        socket.create_connection(("127.0.0.1", port)) as upstream,
    ):
        for end in client, upstream:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        relay = Relay(client, upstream, pipe, state)
        while True:
            relay.serve_one()
    for end in pipe:
        os.close(end)


def listen(server, port):
    state = State()
    while True:
        threading.Thread(target=serve, args=(server.accept()[0], port, state), daemon=True).start()


if __name__ == "__main__":
    # Each connection takes four descriptors.
    resource.setrlimit(resource.RLIMIT_NOFILE, [resource.getrlimit(resource.RLIMIT_NOFILE)[1]] * 2)
    server = socket.create_server(("127.0.0.1", 0), backlog=4096)
    threading.Thread(target=listen, args=(server, int(sys.argv[1])), daemon=True).start()
    print(server.getsockname()[1], flush=True)
    sys.stdin.read()
