"""Frames in: every kind of camera, kept alive, and what is remembered of each one's scene."""
