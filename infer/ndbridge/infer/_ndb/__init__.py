"""The `.ndb` file: its zip and text, a model loaded from it, and what it records of a graph."""
