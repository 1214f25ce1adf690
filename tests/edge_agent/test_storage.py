import os

import pytest

from edge_agent.storage import replacing


def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    (real := tmp_path / "real").touch(mode=0o600)
    (link := tmp_path / "link").symlink_to(real)
    with replacing(link) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (True, "new", 0o600)


@pytest.mark.parametrize("name", ["missing/shop", "file/shop"])
def test_an_error_names_the_file_and_not_its_draft(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(OSError, match=name), replacing(tmp_path / name) as draft:
        draft.touch()


def test_a_pipe_or_a_device_is_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(OSError, match="name a file"), replacing(pipe) as draft:
        draft.touch()
    assert pipe.is_fifo()
