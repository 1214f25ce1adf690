import pytest

from edge_agent.errors import FalcnError
from edge_agent.urls import Url


@pytest.mark.parametrize(
    "text",
    [
        "rtsp://admin:hunter2@cam:554/live",
        "rtsp://admin:p@hunter2@cam:554/live",
        "rtsp://cam:554/user=admin&password=hunter2",
        "rtsp://cam:554/snap?pwd=hunter2",
    ],
)
def test_a_printed_url_has_no_password(text):
    assert str(Url.parse(text)) == "rtsp://cam:554"
    assert "hunter2" not in repr(Url.parse(text))


@pytest.mark.parametrize("password", ["hunter2#1", "hunter2/1", "4242?hunter2", "a@hunter2/b", "[hunter2]"])
def test_a_password_that_breaks_the_url_is_refused_unquoted(password):
    with pytest.raises(FalcnError, match="%23") as refusal:
        Url.parse(f"rtsp://admin:{password}@cam/live")
    assert "hunter2" not in str(refusal.value)
