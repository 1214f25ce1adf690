"""Telling users how good a model is, and how to make it better."""
