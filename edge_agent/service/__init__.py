"""The running agent: its configuration, its threads, and what it tells those who operate it."""
