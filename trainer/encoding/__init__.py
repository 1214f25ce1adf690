"""From photos to feature vectors: spoiled copies, pretrained encoders and the cache."""
