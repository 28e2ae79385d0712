"""A twin on the log's last months: the `holdout`, its `measures`, and the `verdicts` on them."""
