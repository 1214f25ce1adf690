from edge_agent.recognition.merging import merge_results
from edge_agent.results import WHOLE_FRAME, Candidate, Neighbor, Result, Thing

LEFT, RIGHT = (0.1, 0.1, 0.3, 0.4), (0.6, 0.1, 0.9, 0.4)


def answer(label, score, box, similarity=0.8):
    things = [Thing(label, score, box, {"price": label})] if score >= 0.5 else []
    return Result(None, score, 0, [Candidate(label, score)], [Neighbor(f"{label}.jpg", label, similarity)], things)


def test_the_top_level_describes_the_best_of_several_things():
    result = merge_results(
        [answer("tea", 0.7, LEFT), answer("jam", 0.9, RIGHT), answer("tea", 0.6, (0.3, 0.6, 0.5, 0.9))], 5
    )
    assert (result.label, result.score, result.details) == ("jam", 0.9, {"price": "jam"})
    assert [thing.label for thing in result.objects] == ["jam", "tea", "tea"]
    assert result.candidates == [Candidate("jam", 0.9), Candidate("tea", 0.7)]
    assert [neighbor.image for neighbor in result.neighbors] == ["jam.jpg", "tea.jpg"]


def test_a_thing_seen_twice_keeps_the_better_score_and_the_tighter_box():
    [thing] = merge_results([answer("tea", 0.9, WHOLE_FRAME), answer("tea", 0.6, LEFT)], 5).objects
    assert (thing.score, thing.box) == (0.9, LEFT)


def test_one_place_holds_one_label():
    assert [
        thing.label for thing in merge_results([answer("tea", 0.6, LEFT), answer("jam", 0.8, LEFT)], 5).objects
    ] == ["jam"]


def test_a_look_that_recognised_nothing_adds_no_neighbours():
    result = merge_results(
        [answer("tea", 0.1, WHOLE_FRAME, similarity=0.9), answer("jam", 0.8, LEFT, similarity=0.7)], 5
    )
    assert [neighbor.label for neighbor in result.neighbors] == ["jam"]
