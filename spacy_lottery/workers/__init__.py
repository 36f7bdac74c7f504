"""Doing a command's work a batch of texts at a time, in this process or on Ray."""
