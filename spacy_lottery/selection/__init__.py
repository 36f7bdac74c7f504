"""Choosing the sentences that are most worth annotating."""
