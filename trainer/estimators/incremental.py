"""Adding a label to a fitted RBF network, and taking one out, without the rows that it was fitted to."""

from dataclasses import replace

import numpy as np

from trainer.arrays import Array, group_indices, group_means, nearest, normalize, renumber
from trainer.estimators.links import choose_links
from trainer.estimators.rbf_head import RBFHead

FORGOTTEN = -2
"""The owner of a unit whose label is gone. A stranger's unit has -1."""
_ROWS_PER_UNIT = 24
_RIVAL_SHARE = 0.3
"""A label whose output on the new photos stays under this share of the threshold is left exactly as it is."""


def add_examples(head: RBFHead, label: int, views: Array, threshold: float) -> RBFHead:
    """Learn embeddings, as photos x views x dimensions, for one of the labels or for the next number.

    The photos get units. Then that label and those that mistake the photos for their own are fitted again, as in
    training, but to keep their present outputs around the earlier units.
    """
    photos, taught = views.mean(axis=1), views.reshape(-1, views.shape[-1])
    unit_of = _group(photos, head.links.shape[1] // 3)
    first, height = len(head.centers), _height(head, label, threshold)
    head = _with_units(head, label, group_means(photos, unit_of))
    rng, deviations = np.random.default_rng(0), (views - photos[:, None]).reshape(taught.shape)
    rows_of = {
        first + number: rng.permutation(views[own].reshape(-1, taught.shape[1]))[:_ROWS_PER_UNIT]
        for number, own in enumerate(group_indices(unit_of))
    }

    def rows_around(center: int) -> Array:
        # An earlier unit's rows are gone. Its photo's views would have strayed from it much as the new ones do.
        if center not in rows_of:
            rows_of[center] = normalize(head.centers[center] + rng.choice(deviations, _ROWS_PER_UNIT))
        return rows_of[center]

    links, weights = head.links.copy(), head.weights.copy()
    sample = np.concatenate(list(rows_of.values()))
    for output in range(len(links)):
        if output == label or head.output(sample, output).mean() > _RIVAL_SHARE * threshold:
            links[output] = linked = _links(head, output, first)
            rows = [rows_around(center) for center in linked]
            is_new, X = np.repeat(linked >= first, [len(some) for some in rows]), np.concatenate(rows)
            targets = np.where(is_new, height * (output == label), head.output(X, output))
            prior = (linked[:, None] == head.links[output]) @ head.weights[output]
            weights[output] = head.fit_weights(linked, X, targets, prior)
    return replace(head, links=links, weights=weights)


def remove_label(head: RBFHead, label: int) -> RBFHead:
    """Take out a label's output. Later labels' numbers fall by one.

    Its units stay for as long as others are linked to them. So no other output changes, and the thing becomes unknown
    and is not taken for its look-alike.
    """
    owners = np.where(head.owners == label, FORGOTTEN, head.owners - (head.owners > label))
    links, weights = np.delete(head.links, label, axis=0), np.delete(head.weights, label, axis=0)
    kept = (owners != FORGOTTEN) | np.isin(np.arange(len(owners)), links)
    return replace(
        head, centers=head.centers[kept], owners=owners[kept], links=(kept.cumsum() - 1)[links], weights=weights
    )


def _height(head: RBFHead, label: int, threshold: float) -> float:
    """The output to aim for on the new photos. A threshold under 0.5 was found safe only for the trained labels, so
    a new one aims lower, and must reach half of its height."""
    own = head.centers[head.owners == label]
    present = float(head.output(own, label).mean()) if len(own) else 0.0
    return min(max(present, 2 * threshold), 1.0)


def _with_units(head: RBFHead, label: int, centers: Array) -> RBFHead:
    blank = np.zeros((int(label == len(head.links)), head.links.shape[1]))
    return replace(
        head,
        centers=np.concatenate([head.centers, centers]),
        owners=np.concatenate([head.owners, np.full(len(centers), label)]),
        links=np.concatenate([head.links, blank.astype(head.links.dtype)]),
        weights=np.concatenate([head.weights, blank.astype(head.weights.dtype)]),
    )


def _links(head: RBFHead, label: int, first_new: int) -> Array:
    """The new units, the label's own and its nearest rivals'. A forgotten thing is no rival: it may be taught again."""
    count, own = head.links.shape[1], np.flatnonzero(head.owners == label)
    earlier = own[own < first_new]
    needed = np.concatenate(
        [np.arange(first_new, len(head.centers)), earlier[_far_apart(head.centers[earlier], count // 2)]]
    )
    distances = ((head.centers - head.centers[own].mean(axis=0)) ** 2).sum(axis=1)
    return choose_links(needed, np.lexsort((distances, head.owners == FORGOTTEN))[:count])


def _group(photos: Array, most: int) -> Array:
    """Each photo's unit. More than `most` photos share them."""
    return renumber(nearest(photos, photos[_far_apart(photos, most)], 1)[:, 0])


def _far_apart(rows: Array, most: int) -> list[int]:
    chosen: list[int] = []
    distances = np.full(len(rows), np.inf)
    while len(chosen) < min(most, len(rows)):
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, ((rows - rows[chosen[-1]]) ** 2).sum(axis=1))
        distances[chosen] = -1
    return chosen
