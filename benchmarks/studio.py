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

from trainer.demo import samples
from trainer.studio.layout import arrange

PHOTOS_A_LABEL = 50
SCROLL = """async () => {
  const pane = document.querySelector("#gallery-view .scroll"), times = [];
  while (times.length < 300) {
    pane.scrollTop += 40;
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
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
        median, slow = np.percentile(np.diff(page.evaluate(SCROLL)), [50, 95])
        print(f"| A frame while scrolling, median and 95th percentile | {median:.0f} ms, {slow:.0f} ms |")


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
