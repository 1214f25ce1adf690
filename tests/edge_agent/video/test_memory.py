import numpy as np

from edge_agent.video.memory import ThingMemory


def looks(times, suspects=(0,), longest=60, swapped_at=np.inf, **state):
    memory, taken = ThingMemory(longest), []
    for time in times:
        for suspect in suspects:
            memory.turn_to(time, np.eye(2)[int(time >= swapped_at)], **{"settled": False} | state)
            memory.second_look(suspect, lambda time=time: taken.append(time) or np.zeros(1))
    return taken


def test_a_named_thing_is_looked_at_once():
    assert looks(np.arange(0, 30, 0.25), settled=True) == [0]


def test_a_thing_that_stays_unnamed_is_looked_at_ever_more_rarely():
    assert looks(np.arange(0, 30, 0.25)) == [0, 0.5, 2.5, 10.5]
    assert looks(np.arange(0, 15, 0.25), longest=5) == [0, 0.5, 2.5, 7.5, 12.5]


def test_another_suspect_gets_a_look_of_its_own():
    assert looks([0, 0.25], suspects=(0, 1)) == [0, 0]


def test_what_takes_a_named_things_place_gets_a_look_of_its_own():
    assert looks(np.arange(0, 30, 0.25), settled=True, swapped_at=3) == [0, 3]
    assert looks(np.arange(0, 30, 0.25), settled=True, swapped_at=3, moving=True) == [0]


def test_crops_are_pooled_along_a_path_but_not_with_what_has_taken_a_things_place():
    def pooled(moving):
        memory = ThingMemory(60)
        looks = enumerate(np.eye(2)[[0] * 6 + [1] * 2])
        return [list(memory.turn_to(n, look, settled=False, moving=moving).earlier(n)) for n, look in looks]

    assert pooled(moving=True)[5:] == [[1, 2, 3, 4], [2, 3, 4, 5], [3, 4, 5, 6]]
    assert pooled(moving=False)[5:] == [[1, 2, 3, 4], [], [6]]
