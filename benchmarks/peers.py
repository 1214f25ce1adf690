"""What a user would build instead of falcn. Each takes the photos to learn, and gives a function that guesses."""

import hashlib
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import TypeAlias

import cv2
import numpy as np

from edge_agent.pictures import Image
from edge_agent.pictures.files import read_picture
from edge_agent.pictures.resizing import fit_within
from edge_agent.runtime import load_graph
from trainer.arrays import group_means, normalize
from trainer.graphs.encoders import cards
from trainer.graphs.encoders.loading import load_encoder
from trainer.graphs.encoders.pretrained import build_network
from trainer.parallel import parallel_map

Guess: TypeAlias = Callable[[Image], tuple[str | None, float]]
"""From a picture to its best label and a score."""
SIZE, MOBILENET_WIDTH = 224, 1280


@cache
def _embedder(name: str) -> Callable[[Image], np.ndarray]:
    """SigLIP in int8, or the last layer of MobileNetV3-Large in float. It remembers each picture."""
    if name == "siglip":
        graph = load_encoder(f"siglip-base@{SIZE}").graph
    else:
        card = cards.read_card("mobilenetv3-large")
        graph = build_network(
            cards.read_graph("mobilenetv3-large"), cards.fetch_weights(card), card, SIZE
        ).SerializeToString()
    network, seen = load_graph(graph), {}

    def embed(picture: Image) -> np.ndarray:
        small = cv2.resize(picture, (SIZE, SIZE), interpolation=cv2.INTER_AREA)
        if (key := hashlib.sha256(small).digest()) not in seen:
            last = network(picture=small[None])[0][0, -MOBILENET_WIDTH:]
            seen[key] = last if name == "siglip" else normalize(last * np.abs(last))  # less falcn's square root
        return seen[key]

    return embed


def nearest_mean(name: str, taught: Sequence[Path]) -> Guess:
    """The few-shot recipe: the label whose mean embedding has the highest cosine."""
    embed, (labels, numbers) = _embedder(name), np.unique([path.parent.name for path in taught], return_inverse=True)
    means = normalize(
        group_means(np.array(list(parallel_map(lambda path: embed(read_picture(path)), taught))), numbers)
    )

    def guess(picture: Image) -> tuple[str | None, float]:
        cosines = means @ embed(picture)
        return str(labels[cosines.argmax()]), float(cosines.max())

    return guess


def keypoints(taught: Sequence[Path]) -> Guess:
    """ORB with the ratio test and RANSAC, against every photo: the label with the most inliers."""

    def describe(picture: Image) -> tuple[np.ndarray, np.ndarray | None]:
        points, descriptors = cv2.ORB.create(1000).detectAndCompute(fit_within(picture, 640), None)
        return np.array([point.pt for point in points], np.float32), descriptors

    references = [(path.parent.name, *describe(read_picture(path))) for path in taught]

    def guess(picture: Image) -> tuple[str | None, float]:
        (points, descriptors), best = describe(picture), (None, 0.0)
        for label, places, known in references if len(points) > 1 else ():
            pairs = cv2.BFMatcher(cv2.NORM_HAMMING).knnMatch(known, descriptors, 2) if len(places) else ()
            good = [first for first, second in pairs if first.distance < 0.8 * second.distance]
            if len(good) > max(best[1], 4):
                ends = places[[match.queryIdx for match in good]], points[[match.trainIdx for match in good]]
                inliers = cv2.findHomography(*ends, cv2.RANSAC, 5.0)[1]
                best = max(best, (label, float(np.count_nonzero(inliers))), key=lambda found: found[1])
        return best

    return guess


PEERS = {"mobilenet": partial(nearest_mean, "mobilenet"), "siglip": partial(nearest_mean, "siglip"), "orb": keypoints}
