"""Signed commands from a workstation, and the store of pushed models."""
