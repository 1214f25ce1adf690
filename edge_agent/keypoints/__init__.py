"""Finding flat things in clutter: keypoints vote for photos, and geometry checks the best few."""
