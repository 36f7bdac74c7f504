"""The accuracy experiments: which runs there are, running them, and the docs' tables of them."""
