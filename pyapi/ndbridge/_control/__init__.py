"""Loops and branches that run inside the engine."""
