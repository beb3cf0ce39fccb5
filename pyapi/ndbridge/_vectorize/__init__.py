"""`vmap`, `jacobian` and `hessian`, which trace a function for the engine to batch."""
