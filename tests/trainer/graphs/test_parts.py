import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.datasets import make_blobs

from edge_agent.runtime import load_graph
from trainer.estimators import RBFNetwork
from trainer.estimators.falcn import FALCN
from trainer.estimators.kernels import KERNELS
from trainer.estimators.projection import InvariantProjection
from trainer.estimators.rules import FALCNClassifier
from trainer.graphs.parts import head_graph, routing_graph

X, Y = make_blobs(600, 100, centers=30, cluster_std=4, random_state=0)
X = X.astype(np.float32)
PROJECTION = InvariantProjection(32).fit(X, Y, np.arange(600), np.ones(30))
EMBEDDINGS = PROJECTION.transform(X)


def test_the_routing_graph_agrees_with_the_estimators():
    clusters = FALCN(n_clusters=40).fit(EMBEDDINGS)
    embeddings, memberships = load_graph(routing_graph(PROJECTION, clusters))(features=X)
    assert embeddings == pytest.approx(EMBEDDINGS, abs=0.01)
    assert memberships == pytest.approx(clusters.transform(EMBEDDINGS), abs=0.05)


@pytest.mark.parametrize(
    "head", [*(RBFNetwork(kernel=name) for name in KERNELS), FALCNClassifier(n_generations=2)], ids=str
)
def test_the_head_graph_scores_a_shortlist_like_the_estimator(head):
    network, shortlist = head.fit(EMBEDDINGS, Y), np.array([7, 2, 29])
    (evidence,) = load_graph(head_graph(network))(embedding=EMBEDDINGS, shortlist=shortlist)
    assert evidence == pytest.approx(network.evidence(EMBEDDINGS)[:, shortlist], abs=0.02)


@pytest.mark.parametrize("labels", [Y, np.char.add("thing ", Y.astype(str))])
def test_the_network_converts_like_any_classifier(labels):
    network = RBFNetwork().fit(EMBEDDINGS, labels)
    graph = load_graph(to_onnx(network, EMBEDDINGS[:1], target_opset=17).SerializeToString())
    assert graph(X=EMBEDDINGS)[0].tolist() == network.predict(EMBEDDINGS).tolist()
