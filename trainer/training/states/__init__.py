"""Galleries of states: whole frames of one fixed view, whose labels differ in some part of it."""
