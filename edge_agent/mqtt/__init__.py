"""Talking to the broker: its settings, the topics, and a link that mends itself."""
