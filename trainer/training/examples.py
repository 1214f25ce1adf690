"""Encoded photos with their labels: what classifiers are fitted to."""

from dataclasses import dataclass, replace

from scipy import sparse

from trainer.arrays import Array


@dataclass(frozen=True)
class Examples:
    """Photos' features, as photos x views x features, and each photo's label number or stranger's source."""

    features: Array
    labels: Array
    teacher_features: Array | None = None
    """The teacher's features of each photo, which tell which photos without labels are of a kind."""
    verdicts: sparse.csr_array | None = None
    """Photos x saved searches, with 1 where the user judged the photo relevant and -1 where irrelevant."""

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Array) -> "Examples":
        extras = (None if extra is None else extra[chosen] for extra in (self.teacher_features, self.verdicts))
        return Examples(self.features[chosen], self.labels[chosen], *extras)

    def select_features(self, columns: slice) -> "Examples":
        """Give the same examples with only these columns of the features."""
        return replace(self, features=self.features[..., columns])
