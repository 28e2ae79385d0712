"""Holding a DataFrame's reader, or a simulated policy, to the rules while it runs."""
