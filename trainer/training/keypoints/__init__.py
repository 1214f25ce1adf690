"""Keypoints for the labels that need them: which labels, which keypoints, and how many agreeing ones make a match."""
