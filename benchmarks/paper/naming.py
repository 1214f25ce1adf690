"""Naming labels under two-fold cross-validation: what each feature, head and search adds."""

from functools import cache, partial
from itertools import product

import cv2
import numpy as np
from sklearn.base import clone

from benchmarks.paper.study import VIEWS, Study
from edge_agent.encoders import classic
from edge_agent.modelfile.tables import NO_LABEL
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.estimators.cuckoo import cuckoo_search
from trainer.estimators.kernels import KERNELS
from trainer.estimators.rbf import RBFNetwork
from trainer.training import Settings
from trainer.training.methods import choose_head
from trainer.training.methods import tuning as tuning

_FIGURES = {"accuracy": 1, "noisy": 1, "error": 3, "strangers' evidence": 2}


def _judge(head, splits: list[tuning.Split], seed: int) -> np.ndarray:
    """Percent right, clean and noisy; the squared error; and the evidence that 5% of the strangers pass."""
    figures = []
    for taught, asked in splits:
        fitted = clone(head).set_params(random_state=seed).fit(*taught, NO_LABEL)
        evidence, known = fitted.evidence(asked.X), asked.labels != NO_LABEL
        right = 100 * (fitted.classes_[evidence.argmax(axis=1)] == asked.labels)[known].reshape(-1, VIEWS)
        strange = np.quantile(evidence[~known].max(axis=1), 0.95)
        figures.append(
            [right[:, 0].mean(), right[:, CLEAN_VIEWS:].mean(), tuning.squared_error(fitted, asked), strange]
        )
    return np.mean(figures, axis=0)


@cache
def _splits(study: Study, seed: int) -> list[tuning.Split]:
    return tuning.two_folds(*study.examples, seed)


def features(study: Study) -> None:
    widths = {
        kind: len(values) for kind, values in classic.describe(np.zeros((classic.SIZE,) * 2 + (3,), "u1")).items()
    }
    kind_of = np.repeat(list(widths), list(widths.values()))
    variants = {"all": study.examples}
    variants |= {
        f"without {kind}": [side.select_features(kind_of != kind) for side in study.examples] for kind in widths
    }
    variants["without cleaning"] = study.encode(
        lambda view: cv2.resize(view, (classic.SIZE,) * 2, interpolation=cv2.INTER_AREA)
    )

    def row(examples, seed: int) -> np.ndarray:
        return _judge(RBFNetwork(), tuning.two_folds(*examples, seed), seed)[:2]

    study.table("Features", {"accuracy": 1, "noisy": 1}, {name: partial(row, e) for name, e in variants.items()})


def heads(study: Study) -> None:
    rules = choose_head(Settings(head="falcn"))
    variants = {f"RBF, {kernel}": RBFNetwork(kernel=kernel) for kernel in KERNELS}
    variants |= {"FALCN": rules, "FALCN, links not evolved": clone(rules).set_params(n_generations=0)}
    study.table(
        "Head", _FIGURES, {name: lambda s, h=h: _judge(h, _splits(study, s), s) for name, h in variants.items()}
    )


def curves(study: Study) -> None:
    """The squared error on the taught and the held-out photos, as each search goes on."""
    budgets, generations = (1, 4, 9, 16, 25), (0, 10, 20, 50)
    rules = choose_head(Settings(head="falcn"))

    def errors(head, seed: int) -> np.ndarray:
        fitted = [(clone(head).fit(*split.train, NO_LABEL), split) for split in _splits(study, seed)]
        return np.mean([[tuning.squared_error(head, rows) for rows in split] for head, split in fitted], axis=0)

    @cache
    def at(kernel: str, seed: int, point: tuple[float, ...]) -> np.ndarray:
        return errors(tuning.network_at(RBFNetwork(kernel=kernel), np.array(point)), seed)

    def cuckoo(kernel: str, side: int, seed: int) -> list[float]:
        start, rng = tuning.point_of(RBFNetwork()), partial(np.random.default_rng, seed)
        found = (cuckoo_search(lambda p: at(kernel, seed, tuple(p))[1], start, n, rng()).point for n in budgets)
        return [at(kernel, seed, tuple(point))[side] for point in found]

    def grid(kernel: str, seed: int) -> list[float]:
        axes = [(np.arange(side) + 0.5) / side for side in np.sqrt(budgets).astype(int)]
        return [min(at(kernel, seed, point)[1] for point in product(axis, axis)) for axis in axes]

    lines = {}
    for kernel in KERNELS[:2]:
        lines[f"{kernel}, cuckoo: training"] = partial(cuckoo, kernel, 0)
        lines[f"{kernel}, cuckoo: validation"] = partial(cuckoo, kernel, 1)
        lines[f"{kernel}, grid: validation"] = partial(grid, kernel)
    study.table("RBF network's error, by evaluations", {str(budget): 3 for budget in budgets}, lines)

    @cache
    def evolved(seed: int) -> np.ndarray:
        return np.array([errors(rules.set_params(n_generations=n, random_state=seed), seed) for n in generations]).T

    lines = {"training": lambda seed: evolved(seed)[0], "validation": lambda seed: evolved(seed)[1]}
    study.table("FALCN head's error, by generations", {str(n): 3 for n in generations}, lines)
