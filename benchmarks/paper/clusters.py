"""FALCN's clusters beside k-means, Laplacian embedding and plain fuzzy ART."""

import time
from functools import cache, partial

import numpy as np
from scipy import linalg
from scipy.sparse.csgraph import laplacian
from sklearn import metrics
from sklearn.cluster import KMeans
from sklearn.neighbors import kneighbors_graph

from benchmarks.paper.study import VIEWS, Study
from edge_agent.modelfile.tables import NO_LABEL
from trainer.arrays import Array, group_indices, group_means, nearest, normalize, renumber
from trainer.clustering import describe_photos, spectral
from trainer.encoding.augmentation import CLEAN_VIEWS
from trainer.estimators.falcn import FALCN
from trainer.estimators.fuzzy_art import FuzzyART, complement_code
from trainer.graphs.encoders.loading import load_encoders
from trainer.training.classifier import Classifier
from trainer.training.examples import Examples

PLAIN = FuzzyART(choice=0.01, learning_rate=1.0, min_support=1)
"""Fuzzy ART as first published: every box commits at once, and learns fast."""
_SCORES = {"clusters": 0, "NMI": 3, "Rand": 3, "purity": 3, "adjusted Rand": 3}
_MOST_ROWS = 2000
_LEADING = 32


def k_means(rows: Array, count: int, seed: int) -> Array:
    return KMeans(count, n_init=1, random_state=seed).fit(rows).labels_


def laplacian_embedding(rows: Array, count: int, seed: int) -> Array:
    graph = kneighbors_graph(rows, min(10, len(rows) - 1))
    vectors = linalg.eigh(laplacian((graph + graph.T).toarray(), normed=True), subset_by_index=(0, count - 1))[1]
    return k_means(normalize(vectors), count, seed)


def fuzzy_art(rows: Array, count: int, seed: int) -> Array:
    order, leading = np.random.default_rng(seed).permutation(len(rows)), rows[:, :_LEADING]
    inputs = complement_code((leading - leading.min(axis=0)) / np.ptp(leading, axis=0))[order]
    return PLAIN.grow(inputs, PLAIN.find_vigilance(inputs, count), len(rows))[1][order.argsort()]


def falcn(rows: Array, count: int, seed: int) -> Array:
    """With under 12 rows a cluster, too few boxes would commit at the usual three."""
    support = int(np.clip(len(rows) // (4 * count), 1, 3))
    return FALCN(n_clusters=count, min_support=support, random_state=seed).fit(rows).labels_


METHODS = {"FALCN": falcn, "k-means": k_means, "Laplacian embedding": laplacian_embedding, "plain fuzzy ART": fuzzy_art}


def scores(truth: Array, labels: Array) -> list[float]:
    purity = metrics.cluster.contingency_matrix(truth, labels).max(axis=0).sum() / len(truth)
    nmi, rand = metrics.normalized_mutual_info_score(truth, labels), metrics.rand_score(truth, labels)
    return [len(set(labels)), nmi, rand, purity, metrics.adjusted_rand_score(truth, labels)]


def groups(study: Study) -> None:
    """`falcn cluster` and its parts. The baselines get the same features, and are told the number of labels."""
    _groups_of(study, "Groups, clean", study.photos)
    if study.noisy:
        _groups_of(study, "Groups, noisy", study.corrupted_photos)


def _groups_of(study: Study, title: str, photos: list) -> None:
    networks, plain = (describe_photos(photos, load_encoders(names))[:3] for names in (study.encoders, ["classic"]))
    rows = spectral.reduce_dimensions(*networks)
    whitened = spectral.whiten(rows)

    def diffused(embeddings: Array, seed: int) -> Array:
        return spectral.diffuse(spectral.knn_graph(embeddings), spectral.STEPS, seed)

    def default(seed: int) -> Array:
        return spectral.group(*networks, seed=seed).labels

    methods = {
        "`falcn cluster`": default,
        "without discounting faults": lambda seed: spectral.group(*networks[:2], seed=seed).labels,
        "without whitening": lambda seed: spectral.cluster_coordinates(diffused(rows, seed), seed).labels,
        "without diffusion": lambda seed: spectral.cluster_coordinates(whitened, seed).labels,
        "k-means for FALCN, told": lambda seed: k_means(diffused(whitened, seed), study.count, seed),
        "`--encoder classic`": lambda seed: spectral.group(*plain, seed=seed).labels,
        **{f"{name}, told": partial(method, rows, study.count) for name, method in METHODS.items()},
    }
    study.table(title, _SCORES, {name: lambda s, f=f: scores(study.labels, f(s)) for name, f in methods.items()})


def sizes(study: Study) -> None:
    """Views of every other photo are clustered. The other photos take the commonest label of their nearest cluster."""
    gallery, strangers = study.examples
    unlabeled = Examples(gallery.features[::2], np.full(len(gallery.labels[::2]), NO_LABEL))
    embedded = Classifier(unlabeled, strangers, head=None).embed(gallery.features)
    chosen = np.random.default_rng(0).permutation(len(embedded[::2]) * VIEWS)[:_MOST_ROWS]
    rows, truth = np.concatenate(embedded[::2])[chosen], np.repeat(study.labels[::2], VIEWS)[chosen]
    asked = np.concatenate(embedded[1::2])

    def row(method, count: int, seed: int) -> list[float]:
        start = time.process_time()
        labels = renumber(method(rows, count, seed))
        seconds = time.process_time() - start
        names = np.array([np.bincount(truth[own]).argmax() for own in group_indices(labels)])
        answers = names[nearest(asked, group_means(rows, labels), 1)].reshape(-1, VIEWS)
        right = 100 * (answers == study.labels[1::2, None])
        return [*scores(truth, labels), right[:, 0].mean(), right[:, CLEAN_VIEWS:].mean(), seconds]

    counts = [count for count in (100, 500) if count < len(rows)]
    columns = _SCORES | {"accuracy": 1, "noisy": 1, "seconds": 2}
    lines = {f"{name}, {n}": partial(row, method, n) for n in counts for name, method in METHODS.items()}
    study.table("Clusters asked for", columns, lines)


def growth(study: Study) -> None:
    """Both get `falcn cluster`'s coordinates and vigilance, while more and more of the photos are noisy."""
    count, shares = len(study.photos), (0, 0.1, 0.25, 0.5)
    features, *known = describe_photos([*study.photos, *study.corrupted_photos], load_encoders(study.encoders))[:3]

    @cache
    def coordinates(share: float, seed: int) -> Array:
        mixed = np.where(np.random.default_rng(seed).random((count, 1)) < share, features[count:], features[:count])
        return spectral.diffuse(
            spectral.knn_graph(spectral.whiten(spectral.reduce_dimensions(mixed, *known))), spectral.STEPS, seed
        )

    def jolted(share: float, seed: int) -> Array:
        """Gaussian noise as long as the input itself, which is how the paper's noise would reach the network."""
        rng, clean = np.random.default_rng(seed), coordinates(0, seed)
        return normalize(clean + (rng.random((count, 1)) < share) * normalize(rng.standard_normal(clean.shape)))

    def row(min_support: int, learning_rate: float, inputs, seed: int) -> list[float]:
        network = spectral.make_clusterer(seed).set_params(min_support=min_support, learning_rate=learning_rate)
        return [len(network.fit(inputs(share, seed)).boxes_) for share in shares]

    kinds = {"FALCN": FALCN(), "plain fuzzy ART": PLAIN}
    lines = {
        f"{name}, {noise}": partial(row, kind.min_support, kind.learning_rate, inputs)
        for noise, inputs in {"noise on its inputs": jolted, "camera faults": coordinates}.items()
        for name, kind in kinds.items()
    }
    study.table("Clusters, by share of noisy photos", {f"{share:.0%}": 0 for share in shares}, lines)
