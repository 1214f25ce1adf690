"""Database-side augmentation: smoothing the embeddings that the index stores."""

import numpy as np

from trainer.arrays import Array, chunks, normalize

NEIGHBORS = 20


def smooth_embeddings(embeddings: Array, labels: Array, neighbors: Array) -> Array:
    """Pull each photo towards its neighbours of the same label, or of none, the more the nearer they are.

    A query then finds the photos of its own dense region before those that resemble it by chance.
    """
    pulled = np.empty_like(embeddings)
    for part in chunks(len(embeddings), neighbors.shape[1] * embeddings.shape[1]):
        others = embeddings[neighbors[part]]
        closeness = np.einsum("pd,pnd->pn", embeddings[part], others).clip(0)
        weights = closeness * (labels[neighbors[part]] == labels[part, None]) * (3 / NEIGHBORS)
        pulled[part] = embeddings[part] + np.einsum("pn,pnd->pd", weights, others)
    return normalize(pulled)
