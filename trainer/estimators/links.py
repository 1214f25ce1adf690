"""The sparse output layer of a head: each label is linked to a fixed number of hidden units."""

import numpy as np

from trainer.arrays import Array
from trainer.graph_builder import GraphBuilder


def choose_links(own: Array, nearby: Array) -> Array:
    """Choose a label's hidden units: its `own`, then the nearest others, as many in all as `nearby` lists."""
    return np.concatenate([own, nearby[~np.isin(nearby, own)]])[: len(nearby)]


class LinkedUnits:
    """Writes the sparse layer's look-ups into an ONNX graph.

    `links` is labels x unit numbers. With a `shortlist` of labels, only theirs are used.
    """

    def __init__(self, graph: GraphBuilder, links: Array, shortlist: str | None) -> None:
        self._graph, self._shortlist, self._width = graph, shortlist, links.shape[1]
        self._units = graph("Reshape", self.per_label(links), [-1])

    def per_label(self, table: Array | str) -> str:
        """Gather the shortlisted rows of a table that has one for each label, and give the result's name."""
        if self._shortlist:
            return self._graph("Gather", table, self._shortlist)
        return self._graph("Identity", table)

    def per_unit(self, table: Array | str) -> str:
        """Gather the linked rows of a table that has one for each unit, as one list for all the labels."""
        return self._graph("Gather", table, self._units)

    def by_label(self, values: str) -> str:
        """Reshape values from rows x that list of links to rows x labels x links."""
        return self._graph("Reshape", values, [0, -1, self._width])
