"""Write the whitening of an encoder's features over a folder of varied photos into `models/`.

python scripts/whitening.py mobilenetv3-large@148 PHOTOS
"""

import argparse
from pathlib import Path

import numpy as np

from edge_agent.pictures.files import read_picture
from trainer.arrays import to_int8
from trainer.encoding.photos import PhotoEncoder
from trainer.estimators.whitening import Whitening
from trainer.graphs.encoders.loading import load_encoders


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("encoder", metavar="NAME@SIZE")
    parser.add_argument("photos", type=Path, help="a folder of about a thousand JPEGs")
    parser.add_argument("--views", type=int, default=10, help="of each photo; 2 for a slow network")
    args = parser.parse_args()
    photos = map(read_picture, sorted(args.photos.glob("*.jpg")))
    encodings = PhotoEncoder(load_encoders([args.encoder])).pictures(photos, args.views)
    whitening = Whitening.fit(np.array([encoding.features for encoding in encodings]))
    codes, steps = to_int8(whitening.axes)
    path = Path(__file__).parent.parent / "models" / f"{args.encoder}.whitening.npz"
    np.savez_compressed(path, mean=whitening.mean, codes=codes, steps=steps)


if __name__ == "__main__":
    main()
