from edge_agent.pictures.masks import MOST_REGIONS, box_region
from edge_agent.results import Result, Thing
from edge_agent.video.foreground import _best_regions


def test_held_regions_cannot_multiply():
    regions = [box_region((step / 20, 0, 1, 1), (32, 32)) for step in range(10)]
    answers = [(r, Result("a", r.box[0], 0, [], [], [Thing("a", r.box[0], r.box)])) for r in regions]
    assert [region.box for region in _best_regions(answers * 3)] == [r.box for r in regions[::-1][:MOST_REGIONS]]
