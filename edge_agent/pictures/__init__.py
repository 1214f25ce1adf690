"""Pictures in: finding, decoding and cleaning them."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]
"""Height x width x 3, in OpenCV's BGR order."""
