"""Putting a model, or its decisions, to the rules."""
