"""The five-layer FALCN (Lin and Lin, 1997), which scores labels by fuzzy rules."""

import math
from itertools import islice

import numpy as np
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from trainer.arrays import Array, chunks, group_indices, group_means, nearest
from trainer.estimators.base import EvidenceClassifier
from trainer.estimators.fuzzy_art import FuzzyART, complement_code, corners
from trainer.estimators.genetic import evolve
from trainer.estimators.links import LinkedUnits, choose_links
from trainer.graph_builder import GraphBuilder

TERM_CENTERS = np.array([0.0, 0.5, 1.0], np.float32)
"""Each label's output has three terms, "no", "perhaps" and "yes": the boxes with these centres."""
UNLINKED, NO, YES = len(TERM_CENTERS), 0, len(TERM_CENTERS) - 1
LEAST_MEMBERSHIP = 1e-3
"""So that one stray feature weakens a rule, and does not silence it."""
_FUZZY_ART = FuzzyART(choice=0.01, learning_rate=0.3, min_support=3)
_ROWS_PER_RULE = 32
_POPULATION = 16
_GAP_SAMPLES = 128
"""So many samples tell how far a box lies from the other labels."""


class FALCNClassifier(EvidenceClassifier):
    """An open-set classifier that scores labels by fuzzy hyperbox rules, in five layers.

    Layer 1 passes the features on. Layer 2 holds a trapezoid for each rule and feature, and layer 3 multiplies a
    rule's trapezoids into a hyperbox with soft walls. Layer 4 is the fuzzy OR of the rules that are linked to an output
    term, and layer 5 the terms' centre of area.

    Fuzzy ART grows each label's boxes. Its vigilance lets a box span `extent` times the typical distance between two
    samples, or more if the label would fill over half of its links. A box's walls are so steep that it fires at about
    `exp(-sharpness)` for a typical sample of another label. Of the `n_links` rules nearest to a label, a genetic
    algorithm chooses in `n_generations` which to link to which term. One more rule, "anything else", is always linked
    to "no", and fires as a box does at `reach` of the way to that sample. So a far sample scores near 0.
    """

    def __init__(
        self,
        extent: float = 0.4,
        sharpness: float = 8.0,
        reach: float = 0.5,
        n_links: int = 48,
        n_generations: int = 20,
        random_state: int = 0,
    ) -> None:
        self.extent = extent
        self.sharpness = sharpness
        self.reach = reach
        self.n_links = n_links
        self.n_generations = n_generations
        self.random_state = random_state

    def fit(self, X: Array, y: Array, groups: Array | None = None, stranger: object = None) -> "FALCNClassifier":
        """Grow the rules on `X` (samples x features), and link them to the labels `y`.

        Rows with the label `stranger` are negatives: they have rules but no output. `groups` is ignored.
        """
        X, y = validate_data(self, X, y, dtype=[np.float32, np.float64])
        check_classification_targets(y)
        names, y = np.unique(y, return_inverse=True)
        named = np.array([name != stranger for name in names])
        rng = np.random.default_rng(self.random_state)
        rule_of = self._grow_rules(X, y, named, rng)
        rows_of = [rng.permutation(rows)[:_ROWS_PER_RULE] for rows in group_indices(rule_of)]
        label_of = y[[rows[0] for rows in rows_of]]

        self.classes_ = names[named]
        nearby = nearest(group_means(X, y)[named], (self.lows_ + self.highs_) / 2, self.n_links)
        own_rules = group_indices(label_of)
        links, terms = [], []
        for label, near in zip(np.flatnonzero(named), nearby, strict=True):
            linked = choose_links(own_rules[label], near)
            rows = np.concatenate([rows_of[rule] for rule in linked])
            initial = np.where(label_of[linked] == label, YES, NO)
            links.append(linked)
            terms.append(self._choose_terms(self._fire(X[rows], linked), y[rows] == label, initial, rng))
        self.links_, self.terms_ = np.array(links), np.array(terms)
        return self

    def evidence(self, X: Array) -> Array:
        check_is_fitted(self)
        X = validate_data(self, X, dtype=[np.float32, np.float64], reset=False)
        parts = chunks(len(X), 16 * max(self.lows_.size, self.links_.size * len(TERM_CENTERS)))
        return np.concatenate([self._infer(self._fire(X[part]).T[self.links_], self.terms_).T for part in parts])

    def write_onnx(self, graph: GraphBuilder, rows: str, shortlist: str | None = None) -> str:
        linked, rows = LinkedUnits(graph, self.links_, shortlist), graph("Reshape", rows, [-1, 1, self.n_features_in_])
        below, above = graph("Sub", linked.per_unit(self.lows_), rows), graph("Sub", rows, linked.per_unit(self.highs_))
        ramps = graph("Sub", 1.0, graph("Mul", graph("Max", below, above), linked.per_unit(self.slopes_)))
        trapezoids = graph("Max", graph("Min", ramps, 1.0), LEAST_MEMBERSHIP)
        firing = linked.by_label(graph("Exp", graph("ReduceSum", graph("Log", trapezoids), [2], keepdims=0)))
        area = moment = graph.constant("nothing", 0.0)
        for term, center in enumerate(TERM_CENTERS.tolist()):
            own = graph("Mul", firing, linked.per_label((self.terms_ == term).astype(np.float32)))
            strength = graph("ReduceMax", own, axes=[2], keepdims=0)
            if term == NO:
                strength = graph("Max", strength, self.otherwise_)
            area, moment = graph("Add", area, strength), graph("Add", moment, graph("Mul", strength, center))
        return graph("Div", moment, area)

    def _fire(self, rows: Array, rules: Array | slice = slice(None)) -> Array:
        """Layers 2 and 3, as rows x rules."""
        trapezoids = np.maximum(1 - self.slopes_[rules] * self._outside(rows, rules), LEAST_MEMBERSHIP)
        return np.asarray(trapezoids.prod(axis=-1))

    def _outside(self, rows: Array, rules: Array | slice) -> Array:
        """How far each row lies past each box's walls, as rows x rules x features. It is past one of two at most."""
        return np.asarray(np.maximum(self.lows_[rules] - rows[:, None], rows[:, None] - self.highs_[rules]).clip(0))

    def _infer(self, firing: Array, terms: Array) -> Array:
        """Layers 4 and 5: from firing as ... x links x rows, and terms as ... x links, to outputs as ... x rows."""
        strengths = np.array([(firing * (terms == term)[..., None]).max(axis=-2) for term in range(len(TERM_CENTERS))])
        strengths[NO] = np.maximum(strengths[NO], self.otherwise_)
        return np.asarray(np.tensordot(TERM_CENTERS, strengths, 1) / strengths.sum(axis=0))

    def _grow_rules(self, points: Array, labels: Array, named: Array, rng: np.random.Generator) -> Array:
        """Each point's rule. All features share one scale, or those that hardly vary would count as much as any."""
        origin, span = points.min(), max(np.ptp(points), 1e-12)
        typical = max(float(np.abs(points - points[rng.integers(len(points), size=len(points))]).mean()), span / 100)
        inputs = complement_code((points - origin) / span)
        boxes, rule_of = list[Array](), np.empty(len(points), int)
        for label, own in enumerate(map(rng.permutation, group_indices(labels))):
            most = max(self.n_links // 2, 1) if named[label] else len(own)  # the other links are for its rivals
            grown, box_of = _boxes(inputs[own], self.extent * typical / span, most)
            rule_of[own] = len(boxes) + box_of
            boxes += list(grown)
        self.lows_, self.highs_ = (origin + span * corner for corner in corners(np.array(boxes)))
        self._set_slopes(points, labels, rule_of, typical, rng)
        return rule_of

    def _set_slopes(
        self, points: Array, labels: Array, rule_of: Array, typical: float, rng: np.random.Generator
    ) -> None:
        """A large box is nearer to everything, so it needs steeper walls."""
        gaps = np.full((len(self.lows_), 1), typical, points.dtype)
        sample = rng.permutation(len(points))[:_GAP_SAMPLES]
        for label, own in enumerate(group_indices(labels)):
            if len(others := points[sample[labels[sample] != label]]):
                rules = np.unique(rule_of[own])
                gaps[rules, 0] = np.median(self._outside(others, rules).mean(axis=-1), axis=0).clip(typical / 20)
        self.slopes_ = -math.expm1(-self.sharpness / points.shape[1]) / gaps
        self.otherwise_ = float(np.exp(-self.sharpness * self.reach))

    def _choose_terms(self, firing: Array, targets: Array, initial: Array, rng: np.random.Generator) -> Array:
        """For each of a label's links, a term or `UNLINKED`: those with the least squared error."""
        by_link = np.ascontiguousarray(firing.T)

        def error(genomes: Array) -> Array:
            return np.asarray(((self._infer(by_link, genomes) - targets) ** 2).mean(axis=1))

        return next(islice(evolve(error, initial, UNLINKED + 1, _POPULATION, rng), self.n_generations, None))


def _boxes(inputs: Array, extent: float, most: int) -> tuple[Array, Array]:
    """Boxes of this mean side, or of a longer one if there would be more than `most`, and each input's box."""
    while True:
        boxes, box_of = _FUZZY_ART.grow(inputs, 1 - extent, most)
        if len(box_of) == len(inputs):
            return boxes, box_of
        extent = max(1.25 * extent, 1e-3)
