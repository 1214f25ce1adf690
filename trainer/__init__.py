"""Learning, evaluation and the `falcn` command: all that runs on the workstation."""
