"""From the settings to the parts that training fits. The papers' optional methods are chosen here, and nowhere else."""

from collections.abc import Sequence
from functools import partial

from edge_agent.encoders import Encoder, FeatureExtractor
from trainer.arrays import Array
from trainer.encoding.scaling import fit_scaling
from trainer.estimators.base import EvidenceClassifier
from trainer.estimators.cmeans import FuzzyCMeans
from trainer.estimators.falcn import FALCN
from trainer.estimators.rbf import RBFNetwork
from trainer.estimators.rules import FALCNClassifier
from trainer.progress import Progress
from trainer.training.classifier import Classifier, FitClassifier
from trainer.training.data import TrainingData
from trainer.training.indexing import FitClusters, falcn_clusters
from trainer.training.methods.ensemble import Ensemble
from trainer.training.methods.tuning import tune, two_folds
from trainer.training.settings import Settings


def choose_classifier(
    data: TrainingData, encoders: Sequence[Encoder], settings: Settings, progress: Progress
) -> FitClassifier:
    """Give the function that fits the classifier which the settings ask for. With `cuckoo`, its head is tuned first."""
    columns = FeatureExtractor(encoders).spans if settings.vote else [slice(None)]
    # A preset's networks are chosen to go together as they are.
    scaling = fit_scaling(data.gallery.features, encoders) if settings.encoders else None
    head, seed, first = choose_head(settings), settings.seed, columns[0]
    if settings.cuckoo:
        splits = two_folds(
            data.gallery.select_features(first),
            data.strangers().select_features(first),
            seed,
            scaling and scaling[first],
        )
        head = tune(head, splits, seed, progress)
    if settings.vote and scaling:
        return partial(Ensemble, head=head, seed=seed, scaling=scaling, columns=columns)
    return partial(Classifier, head=head, seed=seed, scaling=scaling)


def choose_head(settings: Settings) -> EvidenceClassifier:
    """Give the unfitted estimator that the settings choose for scoring labels."""
    if settings.head == "falcn":  # in many dimensions, a few large boxes do best
        return FALCNClassifier(extent=1.6, reach=0.45, n_links=16, random_state=settings.seed)
    return RBFNetwork(kernel=settings.kernel, random_state=settings.seed)


def choose_clusters(settings: Settings) -> FitClusters:
    """Give the function that the settings choose for clustering the index."""
    return cmeans_clusters if settings.clusters == "cmeans" else falcn_clusters


def cmeans_clusters(embeddings: Array, count: int, seed: int) -> FALCN:
    """Cluster the embeddings by fuzzy c-means, and give a FALCN with its units on those centres."""
    return FALCN(count, random_state=seed).fit_units(
        embeddings, FuzzyCMeans(count, seed).fit(embeddings).cluster_centers_
    )
