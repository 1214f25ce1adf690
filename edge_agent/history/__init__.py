"""Pictures that a device keeps for the next model to learn from."""
