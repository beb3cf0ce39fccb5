"""What a trace took for granted, and whether that is still so.

`recorder` sees which Python code runs, `bytecode` says which names that code uses, and `state`
follows those names from the function to the values, noting each before the code can change it.
"""
