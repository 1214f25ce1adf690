"""Finding flat things in clutter: ORB keypoints vote for photos, and geometric verification checks the best few."""
