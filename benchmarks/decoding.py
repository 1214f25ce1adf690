"""What does reading a JPEG cost, beside OpenCV's plain decoding of all its pixels? One thread's processor time.

python -m benchmarks.decoding
"""

import time
import timeit
from functools import partial

import cv2
import numpy as np

from edge_agent.pictures.files import decode_picture
from trainer.gallery import samples

SIZES = [(640, 480), (1920, 1080), (4032, 3024), (8160, 6120)]


def main() -> None:
    cv2.setNumThreads(1)
    print("| JPEG | Read as | falcn | `cv2.imdecode` |\n|---|---|---|---|")
    for size in SIZES:
        grain = np.random.default_rng(0).integers(8, size=(*size[::-1], 3), dtype=np.uint8)
        data = cv2.imencode(
            ".jpg", cv2.add(cv2.resize(samples.photograph("cat"), size), grain), [cv2.IMWRITE_JPEG_QUALITY, 90]
        )[1]
        ours, plain = (
            1000 * min(timeit.repeat(read, timer=time.process_time, number=1, repeat=10))
            for read in (partial(decode_picture, data.tobytes()), partial(cv2.imdecode, data, cv2.IMREAD_COLOR))
        )
        height, width = decode_picture(data.tobytes()).shape[:2]
        print(f"| {size[0]} x {size[1]} | {width} x {height} | {ours:.1f} ms | {plain:.1f} ms |")


if __name__ == "__main__":
    main()
