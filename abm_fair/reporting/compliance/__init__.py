"""Reports on written rules."""
