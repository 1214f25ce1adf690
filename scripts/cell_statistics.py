"""Write the statistics of a backbone's cells over a folder of varied photos into `models/`.

python scripts/cell_statistics.py mobilenetv3-large PHOTOS
"""

import argparse
from pathlib import Path

import faiss
import numpy as np

from edge_agent.encoders.backbone import Backbone, grid_of, prepare
from edge_agent.pictures.files import decode_picture
from trainer.encoding.negatives import generic_photos
from trainer.estimators.cell_statistics import CellSpace
from trainer.graphs.backbone import NETWORKS, build_backbone
from trainer.graphs.encoders.loading import load_encoder

COMPONENTS, CENTERS, CELLS = 24, 1024, 16 * 16


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", choices=NETWORKS)
    parser.add_argument("photos", type=Path, help="a folder of about a thousand JPEGs")
    args = parser.parse_args()
    backbone = Backbone(build_backbone(load_encoder(args.network), generic_photos()))
    photos = (decode_picture(path.read_bytes()) for path in sorted(args.photos.glob("*.jpg")))
    maps = [backbone(prepare(photo, grid_of(photo, CELLS))) for photo in photos]

    cells = np.hstack([cells.reshape(len(cells), -1) for cells in maps]).T
    mean, scale = cells.mean(axis=0), cells.std(axis=0)
    variances, axes = np.linalg.eigh(np.cov((cells - mean) / scale, rowvar=False))
    space = CellSpace(mean, scale, (axes[:, -COMPONENTS:] / np.sqrt(variances[-COMPONENTS:])).astype(np.float32))

    described = np.concatenate([space.describe(cells)[number % 2 :: 2] for number, cells in enumerate(maps)])
    kmeans = faiss.Kmeans(described.shape[1], CENTERS, niter=12, seed=0)
    kmeans.train(described)
    residuals = described - kmeans.centroids[kmeans.assign(described)[1]]
    step = np.abs(kmeans.centroids).max() / 127
    np.savez_compressed(
        Path(__file__).parent.parent / "models" / f"{args.network}.cells.npz",
        **vars(space),
        centers=np.rint(kmeans.centroids / step).astype(np.int8),
        step=step,
        spread=np.linalg.cholesky(np.cov(residuals, rowvar=False)).astype(np.float16),
    )


if __name__ == "__main__":
    main()
