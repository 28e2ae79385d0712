"""The reports on runs, comparisons and sweeps."""
