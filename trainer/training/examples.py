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
    surroundings: Array | None = None
    """The features of each photo with something else in its middle."""
    second: "Examples | None" = None
    """The same photos, as the second look's network sees them."""

    @property
    def looks(self) -> list["Examples"]:
        """These examples for each look."""
        return [self] if self.second is None else [self, self.second]

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, chosen: Array | slice) -> "Examples":
        return Examples(*(None if each is None else each[chosen] for each in vars(self).values()))  # type: ignore[arg-type]

    def select_features(self, columns: slice) -> "Examples":
        """Give the same examples with only these columns of the features."""
        return replace(self, features=self.features[..., columns])
