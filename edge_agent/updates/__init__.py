"""Signed commands from a workstation: new models, rollback, key rotation and collecting pictures."""
