"""Recording a function as a graph, and guarding what it read. Compiling and gradients share it."""
