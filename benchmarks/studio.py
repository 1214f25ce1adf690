"""How the studio copes with a large gallery, in real Chromium. Prints a table.

python -m benchmarks.studio [PHOTOS]
"""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
from playwright.sync_api import sync_playwright

from trainer.gallery import samples
from trainer.studio.layout import arrange

PHOTOS_A_LABEL, FRAMES = 50, 300
SCROLL = """async (frames) => {
  while (frames--) {
    document.querySelector("#gallery-view .scroll").scrollTop += 40;
    await new Promise(requestAnimationFrame);
  }
}"""


def write_gallery(folder: Path, photos: int) -> None:
    """A few pictures of 640 x 480 under many names. Each file ends differently, so that none is a duplicate."""
    jpegs = [cv2.imencode(".jpg", cv2.resize(samples.photograph(name), (640, 480)))[1] for name in samples.TAUGHT]
    for number in range(photos):
        (label := folder / f"thing {number // PHOTOS_A_LABEL}").mkdir(exist_ok=True)
        (label / f"{number}.jpg").write_bytes(jpegs[number % len(jpegs)].tobytes() + bytes(number // len(jpegs)))


def measure_page(link: str) -> None:
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update", "--disable-gpu"]
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags).new_page()
        started = time.monotonic()
        page.goto(link)
        page.locator(".thumb img").first.wait_for()
        print(f"| Opening the page | {time.monotonic() - started:.1f} s |")
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable", {"timeDomain": "threadTicks"})
        page.evaluate(SCROLL, FRAMES)
        spent = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
        print(
            f"| The page's processor time for a frame of scrolling | {1000 * spent['TaskDuration'] / FRAMES:.1f} ms |"
        )


def measure_map(photos: int) -> None:
    rng, clusters = np.random.default_rng(0), round(1.5 * photos**0.5)
    cluster_of = rng.permutation(photos) % clusters
    embeddings = rng.normal(size=(clusters, 128))[cluster_of] + rng.normal(size=(photos, 128))
    started = time.monotonic()
    arrange(embeddings, cluster_of)
    print(f"| Laying out the map, of made-up embeddings | {time.monotonic() - started:.1f} s |")


def main() -> None:
    photos = int(sys.argv[1]) if sys.argv[1:] else 10_000
    print(f"| With {photos:,} photos | Time |\n|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        write_gallery(Path(folder), photos)
        command = [Path(sys.executable).with_name("falcn"), "studio", folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as studio:
            try:
                measure_page(studio.stdout.readline())
            finally:
                studio.terminate()
    measure_map(photos)


if __name__ == "__main__":
    main()
