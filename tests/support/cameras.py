"""Cameras for tests: an HTTP one in this process, and an RTSP one made of ffmpeg and mediamtx."""

import base64
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from hashlib import md5
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import cv2
import numpy as np

from tests.support.waiting import program


def jpeg(image):
    return cv2.imencode(".jpg", image)[1].tobytes()


def noisy(image, rng, sigma=8):
    return np.clip(image + sigma * rng.standard_normal(image.shape, np.float32), 0, 255).astype(np.uint8)


def specked(image, rng):
    spoiled, draw = image.copy(), rng.random(image.shape[:2], np.float32)
    spoiled[draw < 0.05], spoiled[draw > 0.95] = 0, 255
    return spoiled


def write_clip(path, shots, fps=10, size=(320, 240), sigma=8):
    """A video of (picture, seconds) pairs, with a sensor's noise."""
    rng = np.random.default_rng(0)
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, cv2.VideoWriter.fourcc(*"MJPG"), fps, size)
    for picture, seconds in shots:
        fitted = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
        for _ in range(round(seconds * fps)):
            writer.write(noisy(fitted, rng, sigma))
    writer.release()
    return path


class WebCamera(ThreadingHTTPServer):
    """Serves `picture` at /stream and /snapshot. While `stalled`, it holds connections open and sends nothing."""

    def __init__(self, picture, login=None, port=0, digest=False):
        super().__init__(("127.0.0.1", port), _Handler)
        self.picture, self.login, self.digest = picture, login, digest
        self.sigma, self.stalled, self.closed, self.start_seconds = 8, False, False, 0
        self.url = f"http://127.0.0.1:{self.server_port}"
        self._rng = np.random.default_rng(0)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closed = True
        self.shutdown()
        self.server_close()

    def capture(self):
        while self.stalled and not self.closed:
            time.sleep(0.01)
        return jpeg(noisy(self.picture, self._rng, self.sigma))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        camera = self.server
        time.sleep(camera.start_seconds)
        with suppress(OSError):
            if camera.login and self._proof() not in self.headers.get("Authorization", ""):
                challenge = 'Digest realm="camera", nonce="1"' if camera.digest else 'Basic realm="camera"'
                self._begin(401, "WWW-Authenticate", challenge)
            elif self.path.startswith("/snapshot"):
                self._begin(200, "Content-Type", "image/jpeg")
                self.wfile.write(camera.capture())
            elif self.path.startswith("/stream"):
                self._begin(200, "Content-Type", "multipart/x-mixed-replace; boundary=next")
                while not camera.closed:
                    self.wfile.write(b"--next\r\nContent-Type: image/jpeg\r\n\r\n" + camera.capture() + b"\r\n")
                    time.sleep(0.05)
            else:
                self._begin(200 if self.path == "/" else 404, "Content-Type", "text/html")

    def _proof(self):
        if not self.server.digest:
            return base64.b64encode(self.server.login).decode()
        secret, request = self.server.login.replace(b":", b":camera:"), f"GET:{self.path}".encode()
        return md5(f"{md5(secret).hexdigest()}:1:{md5(request).hexdigest()}".encode()).hexdigest()

    def _begin(self, status, *header):
        self.send_response(status)
        self.send_header(*header)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def rtsp_publisher(server, picture_file, size=(320, 240), fps=10):
    """ffmpeg, sending a picture with noise as live H.264 to the path /live."""
    command = [program("ffmpeg"), "-nostdin", "-v", "error", "-re", "-loop", "1", "-r", str(fps), "-i", picture_file]
    command += ["-vf", f"scale={size[0]}:{size[1]},noise=alls=8:allf=t,format=yuv420p", "-threads", "1"]
    command += ["-c:v", "libx264", "-preset", "ultrafast", "-tune", "zerolatency", "-g", "5"]
    command += ["-f", "rtsp", "-rtsp_transport", "tcp", f"rtsp://127.0.0.1:{server.port}/live"]
    with subprocess.Popen(command) as process:
        try:
            yield process
        finally:
            process.kill()
