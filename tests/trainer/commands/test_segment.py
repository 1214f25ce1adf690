import cv2
import numpy as np
import pytest
from PIL import Image

from trainer.commands import segment
from trainer.segmenting import METHODS


@pytest.fixture
def flag(tmp_path):
    truth = np.repeat([0, 1, 2], [30, 20, 10])[None].repeat(40, axis=0)
    cv2.imwrite(str(tmp_path / "flag.png"), np.array([(160, 40, 0), (250, 250, 250), (50, 40, 230)], np.uint8)[truth])
    return tmp_path / "flag.png", truth


@pytest.mark.parametrize("method", METHODS)
def test_the_palette_s_indices_are_the_regions(falcn, flag, tmp_path, method):
    status, out, _ = falcn("segment", flag[0], "-o", tmp_path / "regions.png", "--method", method)
    assert (status, "regions: 3" in out, method in segment.__doc__) == (0, True, True)
    assert (np.array(Image.open(tmp_path / "regions.png")) == flag[1]).all()
    assert len(np.unique(cv2.imread(str(tmp_path / "regions.png"), cv2.IMREAD_GRAYSCALE))) == 3


def test_it_replaces_an_earlier_result_but_never_a_picture(falcn, flag, tmp_path):
    assert [falcn("segment", flag[0], "-o", tmp_path / "out.png", "--regions", n)[0] for n in (3, 2)] == [0, 0]
    assert np.array(Image.open(tmp_path / "out.png")).max() == 1
    before = flag[0].read_bytes()
    status, _, errors = falcn("segment", flag[0], "-o", flag[0])
    assert (status, "left as it is" in errors, flag[0].read_bytes()) == (1, True, before)


@pytest.mark.parametrize(
    ("image", "output", "cause"),
    [("no.png", "a.png", "no.png: No such file"), ("flag.png", "a.jpg", ".png"), ("flag.png", "no/a.png", "folder")],
)
def test_failure_is_one_line(falcn, flag, tmp_path, image, output, cause):
    status, out, errors = falcn("segment", tmp_path / image, "-o", tmp_path / output)
    assert (status, out, errors.count("\n"), cause in errors) == (1, "", 1, True)
