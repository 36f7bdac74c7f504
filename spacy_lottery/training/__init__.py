"""Stages on spaCy's training loop, and the recipes that chain them."""
