"""NER from a few clean sentences and a lot of weakly labelled text."""
