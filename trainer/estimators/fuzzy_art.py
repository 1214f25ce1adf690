"""Fuzzy adaptive resonance (Carpenter, Grossberg and Rosen, 1991): it grows FALCN's clusters and its rules alike."""

from dataclasses import dataclass

import numpy as np

from trainer.arrays import Array

_SEARCH_STEPS = 9


def complement_code(u: Array) -> Array:
    """Complement-code inputs from 0 to 1 as `(u, 1 - u)`, so that all have one L1 norm and a weight vector is a box."""
    return np.concatenate([u, 1 - u], axis=-1)


def corners(boxes: Array) -> tuple[Array, Array]:
    """Give the lowest and the highest corner of each complement-coded box."""
    low, complement = np.split(boxes, 2, axis=-1)
    return low, 1 - complement


@dataclass(frozen=True)
class FuzzyART:
    """Fuzzy ART with fast commitment: a box learns fast until it has `min_support` inputs, then at `learning_rate`."""

    choice: float
    learning_rate: float
    min_support: int

    def grow(self, inputs: Array, vigilance: float, max_boxes: int) -> tuple[Array, Array]:
        """Grow boxes over complement-coded inputs in one pass, and give the boxes and each input's box.

        It stops early, with fewer inputs placed, if it would need more than `max_boxes`.
        """
        boxes, sizes, support = np.empty_like(inputs), np.empty(len(inputs)), np.zeros(len(inputs), int)
        box_of: list[int] = []
        count, least_match = 0, vigilance * inputs.shape[1] / 2
        for sample in inputs:
            match = np.minimum(sample, boxes[:count]).sum(axis=1)
            choice = np.where(match >= least_match, match / (self.choice + sizes[:count]), -1)
            if count and choice.max() >= 0:
                box = int(choice.argmax())
                rate = self.learning_rate if support[box] >= self.min_support else 1.0
                boxes[box] += rate * (np.minimum(sample, boxes[box]) - boxes[box])
            elif count < max_boxes:
                box, count = count, count + 1
                boxes[box] = sample
            else:
                break
            sizes[box] = boxes[box].sum()
            support[box] += 1
            box_of.append(box)
        return boxes[:count], np.array(box_of)

    def committed(self, box_of: Array) -> Array:
        """Give a mask of the boxes that have enough support to stay or, if none has, of the best supported."""
        support = np.bincount(box_of)
        return np.asarray(support >= min(self.min_support, int(support.max())))

    def find_vigilance(self, inputs: Array, wanted: int) -> float:
        """Find by bisection the highest vigilance at which no more than `wanted` boxes commit."""
        low, high = 0.0, 1.0
        for _ in range(_SEARCH_STEPS):
            middle = (low + high) / 2
            box_of = self.grow(inputs, middle, 2 * wanted)[1]
            fits = len(box_of) == len(inputs) and (np.bincount(box_of) >= self.min_support).sum() <= wanted
            low, high = (middle, high) if fits else (low, middle)
        return low
