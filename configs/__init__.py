"""The configs. They live here only, and the wheel ships them as `spacy_lottery.configs`."""
