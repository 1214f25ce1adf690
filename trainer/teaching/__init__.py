"""Changing a trained model's labels in place."""
