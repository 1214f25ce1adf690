import numpy as np

from edge_agent.video.memory import LookMemory


def looks(times, suspects=(0,), longest=60, swapped_at=np.inf, **state):
    memory, taken = LookMemory(longest), []
    for time in times:
        for suspect in suspects:
            recall = memory.at(time, np.eye(2)[int(time >= swapped_at)], **{"settled": False} | state)
            recall(suspect, lambda time=time: taken.append(time) or np.zeros(1))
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
