"""Adding a label to a fitted RBF network, and taking one out, without the rows that it was fitted to."""

from dataclasses import replace

import numpy as np

from trainer.arrays import Array, group_indices, group_means, nearest, normalize, renumber, squared_distances
from trainer.estimators.links import choose_links
from trainer.estimators.rbf_head import RBFHead

_FORGOTTEN = -2
"""The owner of a unit whose label is gone. Release 0.1.0 left such units in the file."""
_ROWS_PER_UNIT = 24
_GONE_WEIGHT = 10
"""No unit is left to hold an output down where a forgotten thing was, so the fit must care more for those places."""


def add_examples(head: RBFHead, label: int, views: Array, height: float = 1.0) -> RBFHead:
    """Learn embeddings, as photos x views x dimensions, for one of the labels or for the next number.

    The photos get units, and that label alone is fitted again, to give them `height` and to keep its present outputs
    around the earlier units. So no other label's output changes, and `remove_label` undoes a new label exactly.
    """
    photos = views.mean(axis=1)
    unit_of = _group(photos, head.links.shape[1] // 3)
    first, height = len(head.centers), _height(head, label, height)
    head = _with_units(head, label, group_means(photos, unit_of))
    rng, deviations = np.random.default_rng(0), np.concatenate(views - photos[:, None])
    taught = [rng.permutation(np.concatenate(views[own]))[:_ROWS_PER_UNIT] for own in group_indices(unit_of)]
    linked = _links(head, label, first)
    # An earlier unit's rows are gone. Its photo's views would have strayed from it much as the new ones do.
    around = head.centers[linked[linked < first]].repeat(_ROWS_PER_UNIT, axis=0)
    earlier, new = normalize(around + rng.choice(deviations, len(around))), np.concatenate(taught)
    # A rival that takes the photos for its own is outbid by as much as it leads on its own photos, where this label
    # gives 0. So the border between the two lies halfway.
    rival = np.delete(head.evidence(new), label, axis=1).max(axis=1, initial=0)
    targets = np.concatenate([head.output(earlier, label), np.maximum(height, 2 * rival)])
    return _relinked(head, label, linked, np.concatenate([earlier, new]), targets)


def remove_label(head: RBFHead, label: int) -> RBFHead:
    """Take out a label's output and its units. Later labels' numbers fall by one.

    A label that was linked to those units gets the next nearest instead, and is fitted to keep its outputs. That
    includes its low ones for the forgotten thing, which so becomes unknown and is not taken for its look-alike.
    """
    gone = np.isin(head.owners, (label, _FORGOTTEN))
    links, weights = np.delete(head.links, label, axis=0), np.delete(head.weights, label, axis=0)
    head = replace(head, owners=head.owners - (head.owners > label), links=links, weights=weights)
    staying = np.flatnonzero(~gone)
    for output in np.flatnonzero(gone[links].any(axis=1)).tolist():
        lost = gone[links[output]]
        distances = squared_distances(head.centers, head.centers[links[output, lost]]).min(axis=1)
        linked = choose_links(links[output, ~lost], staying[distances[staying].argsort()])[: links.shape[1]]
        units = np.union1d(links[output], linked)
        rows = normalize(head.centers[units]).repeat(_ROWS_PER_UNIT * np.where(gone[units], _GONE_WEIGHT, 1), axis=0)
        head = _relinked(head, output, linked, rows, head.output(rows, output))
    numbers = (~gone).cumsum() - 1
    return replace(head, centers=head.centers[~gone], owners=head.owners[~gone], links=numbers[head.links])


def _relinked(head: RBFHead, label: int, linked: Array, rows: Array, targets: Array) -> RBFHead:
    """With the label linked to these units, and its weights moved no further than the targets need."""
    links, weights = head.links.copy(), head.weights.copy()
    prior = (linked[:, None] == links[label]) @ weights[label]
    links[label], weights[label] = linked, head.fit_weights(linked, rows, targets, prior)
    return replace(head, links=links, weights=weights)


def _height(head: RBFHead, label: int, least: float) -> float:
    """The output to aim for on the new photos: no less than on the label's earlier ones."""
    own = head.centers[head.owners == label]
    present = float(head.output(own, label).mean()) if len(own) else 0.0
    return min(max(present, least), 1.0)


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
    return choose_links(needed, np.lexsort((distances, head.owners == _FORGOTTEN))[:count])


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
