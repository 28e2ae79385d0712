"""The stages of the service at work."""
