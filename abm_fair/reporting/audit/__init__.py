"""The report on an audit."""
