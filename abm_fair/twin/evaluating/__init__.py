"""The pipeline's event times without its agents. Start at `evaluator`."""
