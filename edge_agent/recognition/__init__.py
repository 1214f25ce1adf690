"""From one picture to its result, with no memory of earlier ones."""
