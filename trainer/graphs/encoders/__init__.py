"""Pretrained and users' own networks, as the graphs that a model file holds."""
