"""Findings in words, figures and the HTML report."""
