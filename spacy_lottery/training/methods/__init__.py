"""The papers' methods: for each, its losses, its label refiners and its recipe."""
