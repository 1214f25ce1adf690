from edge_agent.foreground.regions import MOST_REGIONS, boxed
from edge_agent.foreground.watch import _best_regions
from edge_agent.results import Result, Thing


def test_held_regions_cannot_multiply():
    regions = [boxed((step / 20, 0, 1, 1), (32, 32)) for step in range(10)]
    answers = [(r, Result("a", r.box[0], 0, [], [], [Thing("a", r.box[0], r.box)])) for r in regions]
    assert [region.box for region in _best_regions(answers * 3)] == [r.box for r in regions[::-1][:MOST_REGIONS]]
