"""Lottery training (Ma et al. 2024): importance, the ratio p, the mask and the optimizers."""
