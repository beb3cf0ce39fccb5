"""The functions of arrays."""
