from urllib.parse import unquote

from hypothesis import given, settings
from hypothesis import strategies as st

from edge_agent.protocol.topics import Topics


def test_ordinary_names_stand_as_they_are():
    assert Topics("shop 1").camera("café", "match") == "falcn/shop 1/café/match"


def test_reserved_names_are_escaped():
    assert Topics("shop").camera("command", "match") == "falcn/shop/%63ommand/match"


@settings(derandomize=True)
@given(st.text(min_size=1) | st.sampled_from(["a/b", "+", "#", "%2F", "reply", "\0"]))
def test_any_name_is_one_level_and_can_be_read_back(name):
    _, device, camera, _ = Topics(name).camera(name, "state").split("/")
    assert unquote(device) == unquote(camera) == name
    assert not set("+#\0") & set(device + camera)
