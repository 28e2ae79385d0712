"""Drafting rules from the text of a document."""
