"""The formats that models are imported from."""
