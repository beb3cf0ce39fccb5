"""Preprocessing and labels."""
