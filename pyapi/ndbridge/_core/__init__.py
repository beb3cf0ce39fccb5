"""The ABI, dtypes, devices, the array, and the way from Python to an op."""
