"""Better policies (`frontier`, `finalists`), the next of the `hires`, and adequate `rosters`."""
