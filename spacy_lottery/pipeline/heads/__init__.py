"""The output layers: each scores a batch's words, knows its own likelihood, and decodes."""
