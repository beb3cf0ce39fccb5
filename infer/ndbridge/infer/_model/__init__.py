"""A model, saved or traced."""
