"""From answers for single frames to events."""
