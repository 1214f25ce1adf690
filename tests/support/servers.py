"""Real servers on loopback, which tests can kill, restart and cut off."""

import getpass
import select
import socket
import subprocess
import threading
import time
from contextlib import suppress
from urllib.parse import quote

from tests.support.waiting import free_port, is_listening, program, wait_until


class Server:
    """A program that listens on `port`. It runs for the length of a `with` block."""

    def __init__(self, command, port, log):
        self.command, self.port, self.log = command, port, log
        self.process = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, cwd=self.log.parent)
        wait_until(lambda: is_listening(self.port) or self.process.poll() is not None)
        assert self.process.poll() is None, self.log.read_text()

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        if self.process:
            self.process.kill()
            self.process.wait()


class Mosquitto(Server):
    """`settings` are further lines of its configuration. `url` is right for a plain listener."""

    def __init__(self, folder, *settings, anonymous=True):
        port = free_port()
        self.url = f"mqtt://127.0.0.1:{port}"
        lines = [f"user {getpass.getuser()}", f"allow_anonymous {str(anonymous).lower()}", "set_tcp_nodelay true"]
        lines += [f"persistence_location {folder}/", f"listener {port} 127.0.0.1", *settings]
        config = folder / "mosquitto.conf"
        config.write_text("\n".join(lines) + "\n")
        super().__init__([program("mosquitto"), "-c", config], port, folder / "mosquitto.log")


class MediaMtx(Server):
    """An RTSP server, which lets only `viewer` watch. `url` has the password."""

    password = "s3cret@cam"

    def __init__(self, folder):
        port = free_port()
        self.url = f"rtsp://viewer:{quote(self.password)}@127.0.0.1:{port}/live"
        others = "".join(f"{protocol}: false\n" for protocol in ("rtmp", "hls", "webrtc", "srt"))
        config = folder / "mediamtx.yml"
        config.write_text(
            f"rtspAddress: 127.0.0.1:{port}\nrtspTransports: [tcp]\n{others}paths: {{all_others: }}\n"
            "authInternalUsers:\n- {user: any, permissions: [{action: publish}]}\n"
            f"- {{user: viewer, pass: '{self.password}', permissions: [{{action: read}}]}}\n"
        )
        super().__init__([program("mediamtx"), config], port, folder / "mediamtx.log")


class Relay:
    """A stretch of network before a port. While `silent`, it swallows everything and closes nothing.

    Each new connection is held up for `delay` seconds. For each of the `snags` in turn, it hangs up on the first data
    that holds those bytes.
    """

    def __init__(self, target, delay=0):
        self.delay = delay
        self.silent = False
        self.swallowed = b""
        self.snags = []
        self._target = target
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._peers, self._cut, self._held = {}, set(), {}
        self._closing = False
        self._thread = threading.Thread(target=self._serve, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing = True
        self._thread.join()
        for end in (self._listener, *self._peers):
            end.close()

    def cut(self):
        """Hang up on both ends of every connection."""
        for end in list(self._peers):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def _serve(self):
        while not self._closing:
            ends = [end for end in self._peers if time.monotonic() >= self._held.get(end, 0)]
            for end in select.select([self._listener, *ends], [], [], 0.05)[0]:
                if end is self._listener:
                    self._accept()
                elif end in self._peers:
                    self._carry(end)

    def _accept(self):
        near = self._listener.accept()[0]
        try:
            far = socket.create_connection(("127.0.0.1", self._target))
        except OSError:
            near.close()
        else:
            self._peers |= {near: far, far: near}
            self._held[near] = time.monotonic() + self.delay

    def _carry(self, end):
        peer = self._peers[end]
        if self.silent:
            self._cut |= {end, peer}  # for good, since a stream with a hole in it cannot go on
        with suppress(OSError):
            if data := end.recv(2**16):
                if end in self._cut:
                    self.swallowed = self.swallowed[-(2**16) :] + data
                elif self.snags and self.snags[0] in data:
                    self.cut()
                    del self.snags[0]
                else:
                    peer.sendall(data)
                return
        for closed in (end,) if end in self._cut else (end, peer):
            self._peers.pop(closed, None)
            closed.close()
