"""Open-set recognition: from one picture to its result, with no memory of earlier ones."""
