"""A gallery on disk: its photos and their labels."""
