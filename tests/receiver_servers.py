"""Receivers on loopback, made from the protocols' descriptions alone."""

import socket
import struct
import threading
import time
from contextlib import contextmanager, suppress

import numpy as np
from recording_files import FREQUENCY, LIGHT, RATE, heimdall_frame, plane_waves

ARRAY = "kraken:25cm"
_TURNS = 2 * np.pi * np.arange(5) / 5
POSITIONS_M = 0.25 * np.stack([np.cos(_TURNS), -np.sin(_TURNS), 0 * _TURNS], axis=1)
STALL = object()
"""In a script: keep the connection open, and send no more."""


def waves(azimuth_deg, frequency=FREQUENCY, length=2400, seed=0, noise=0.3):
    """What a KrakenSDR's circle receives, within full scale."""
    wavelengths = POSITIONS_M * frequency / LIGHT
    return (plane_waves(wavelengths, azimuth_deg, length, noise, seed=seed) / 6).astype("c8")


def counted_frame(samples, index, late_ms=0, **fields):
    """A frame of Heimdall whose stamp agrees with its place in the stream."""
    end_ms = 1_700_000_000_000 + late_ms + round((index + 1) * samples.shape[1] / RATE * 1000)
    return heimdall_frame(samples, index=index, unix_ms=end_ms, **fields)


def packet(samples, frequency=FREQUENCY, state=4, noise=0, changes=0, retuning=0, length=None):
    """A packet of Heimdall version 2."""
    channels, held = samples.shape
    fields = channels, held if length is None else length, state, noise, changes, 0, retuning
    parts = np.stack([samples.real, samples.imag], -1) * 128 + 127.5
    tuners = struct.pack("<2f", frequency, 20.7) * channels
    body = parts.round().clip(0, 255).astype("u1").tobytes()
    return b"MCHQ" + struct.pack(">7I", *fields) + tuners + body


class Server:
    """Plays one script to each client in turn, and then keeps its port but answers no one.

    A script holds bytes or tuples of them, seconds to wait, and perhaps `STALL`. With
    `on_request`, each piece of bytes waits for a command, as Heimdall's frames do.
    """

    def __init__(self, scripts, on_request):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._listener.settimeout(0.05)
        self._on_request, self._done = on_request, threading.Event()
        self.port = self._listener.getsockname()[1]
        self.heard = []
        """What each client sent, call by call."""
        self._thread = threading.Thread(target=self._serve, args=(scripts,), daemon=True)
        self._thread.start()

    def close(self):
        self._done.set()
        self._thread.join(1)
        self._listener.close()

    def _serve(self, scripts):
        for script in scripts:
            client = None
            while not (client or self._done.is_set()):
                with suppress(TimeoutError):
                    client, _ = self._listener.accept()
            if client is None:
                return
            self.heard.append([])
            with client, suppress(OSError):
                self._play(client, script)

    def _play(self, client, script):
        for step in script:
            if self._done.is_set():
                return
            if step is STALL:
                while self._listen(client):
                    pass
            elif isinstance(step, int | float):
                time.sleep(max(step, 0))
            elif not self._on_request or self._listen(client) in (b"streaming", b"IQDownload"):
                for part in step if isinstance(step, tuple) else [step]:
                    client.sendall(part)
            else:
                return
        client.shutdown(socket.SHUT_WR)  # closing with a command unread would discard what was sent
        self._listen(client)

    def _listen(self, client):
        if command := client.recv(1024):
            self.heard[-1].append(command)
        return command


@contextmanager
def receiver(scheme, scripts):
    """Yields the address and the server."""
    server = Server(scripts, on_request=scheme == "heimdall")
    try:
        yield f"{scheme}://127.0.0.1:{server.port}", server
    finally:
        server.close()


def tag_header(first_item, tags=()):
    """GNU Radio's "Pass Tags". A tag is an item's number, a key, and a number or serialised PMT."""
    header = struct.pack("<HBQQ", 0x5FF0, 1, first_item, len(tags))
    for item, key, value in tags:
        header += struct.pack("<Q", item) + struct.pack(">BH", 2, len(key)) + key.encode()
        header += (value if isinstance(value, bytes) else struct.pack(">Bd", 4, value)) + b"\1"
    return header


@contextmanager
def zeromq_sink(kind, scripts):
    """A real socket of the `kind` PUB, PUSH or REP, which is bound anew for each script."""
    import zmq

    done = threading.Event()
    context = zmq.Context()

    def bound(endpoint):
        # XPUB is PUB on the wire, and shows when the subscriber is there.
        sink = context.socket(getattr(zmq, "XPUB" if kind == "PUB" else kind))
        sink.linger, sink.rcvtimeo, sink.sndtimeo = 1000, 10_000, 10_000
        for _ in range(100):
            with suppress(zmq.ZMQError):
                sink.bind(endpoint)
                return sink
            time.sleep(0.01)
        raise TimeoutError(endpoint)

    def serve(sink):
        for script in scripts:
            with bound(endpoint) if sink.closed else sink as sink:
                if kind == "PUB":
                    sink.recv()
                for step in script:
                    if done.is_set():
                        return
                    if step is STALL:
                        done.wait()
                    elif isinstance(step, int | float):
                        time.sleep(max(step, 0))
                    else:
                        if kind == "REP":
                            assert len(sink.recv()) == 4
                        sink.send_multipart(step if isinstance(step, list) else [step])

    first = bound("tcp://127.0.0.1:*")
    endpoint = first.last_endpoint.decode()
    thread = threading.Thread(target=serve, args=(first,), daemon=True)
    thread.start()
    try:
        yield endpoint.replace("tcp", "zmq")
    finally:
        done.set()
        thread.join(2)
