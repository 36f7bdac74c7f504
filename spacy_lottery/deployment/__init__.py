"""Putting a trained pipeline to work: predicting, and making it smaller and faster."""
