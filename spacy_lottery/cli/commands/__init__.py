"""One module a command, named after it and holding a function `command`.

Each imports spaCy and torch inside that function, so that `--help` answers at once.
"""
