"""The numbers that decide when to look, what is one thing, and when it is announced. Times are in seconds."""

LOOK_INTERVAL, IDLE_INTERVAL = 0.2, 0.3
"""Between two looks, with and without a thing that moves or is being named.
On real footage, five looks a second do as well as fifteen."""
REFRESH = 5.0
"""A still scene is looked at afresh this often, in case a change was too faint to notice."""
LEAST_CHANGE, NOISE_MARGIN = 8.0, 5.0
"""A block of pixels has changed if it differs by so many levels, plus so many times the median difference."""

REACH = 0.9
"""A detection continues a track if it lies within this of the predicted place, in units of the thing's size."""
UNNAMED_GRACE = 1.5
"""A track without a name is dropped after this long unseen, since no event hangs on it."""
AT_REST = 0.25
"""A thing that moves less than this share of its size in a second is at rest."""

CROPS = 3
"""So many crops in a row must reach the threshold to name a thing, so that one frame names nothing."""
POOLED = 4
"""A doubtful crop is judged together with so many of the same thing before it."""
NEAR_MISS, RETRIES = 0.1, 15
"""An unnamed thing that scores above the first is recognised at every look, so many times: it may soon be gone."""
SAME_LOOK = 0.9
"""The correlation of two tiny copies of a crop above which it is not worth recognising again."""
RECHECK = 1.0
"""A named thing whose look has changed is recognised again at most this often."""
SECOND_LOOK_LIFE, SECOND_LOOK_BACKOFF, SECOND_LOOK_LONGEST = 0.5, 4.0, 60.0
"""A second look that leaves a thing unnamed is repeated after the first, then that many times later each time.
One that names it stands for the longest. On the whole view, where things take turns, none outlasts `REFRESH`."""
IMPROVEMENT = 0.1
"""An `update` needs a score this much above the last one reported."""
SAME_PLACE, PART_OF = 0.5, 0.6
"""Two boxes show one thing if their IoU reaches the first, or with one label, if one lies this far in the other."""
TOUCHING = 0.2
"""The overlap that is enough for that when the whole view has their label too, as with the faces of a large box."""

NOTHING_LIKE = 0.25
"""A view is empty if nothing in it scores this much, whatever the camera's threshold."""
UNKNOWN_AFTER = 1.0
"""An unnamed thing is announced as unknown after this long, by when a taught one would have been named."""
SMALLEST_UNKNOWN = 1 / 14
"""Of the frame's width or height, whichever is less. The digits of a clock on the picture are lower."""
ABSORB_AFTER = 2.0
"""A changed region that is not named becomes background once it has lain still for this long."""

STATE_INTERVAL, STATE_CONFIRMATION = 0.4, 0.75
"""A state is checked this often, and another must hold for this long to follow it. A passer-by is gone sooner."""
BLOCKED_AFTER = 3.0
"""A state outlasts a view that is unlike all states by this long, or by `grace` if that is longer."""
