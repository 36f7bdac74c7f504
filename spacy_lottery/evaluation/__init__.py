"""Scores of one labelling against another."""
