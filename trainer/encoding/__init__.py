"""From photos to feature vectors: augmentation, negatives and the cache."""
