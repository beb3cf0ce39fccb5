"""File formats and images."""
