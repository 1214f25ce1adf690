"""All that is on the wire, shared with the trainer: topics, events, status, commands and their signatures."""
