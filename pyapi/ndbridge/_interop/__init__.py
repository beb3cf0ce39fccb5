"""NumPy, DLPack, pickle and the array API standard."""
