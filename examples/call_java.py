"""Python calls Java and Java calls Python, on arrays that are never copied."""

import jpype

import ndbridge as nd
from ndbridge import jvm

jvm.start()
Scope = jpype.JClass("org.ndbridge.Scope")

a = nd.asarray([[1.0, 2.0], [3.0, 4.0]])
with Scope.open():
    shared = jvm.to_java(a)
    shared.addInplace(0.1)
    print("Java wrote to Python's array:", a.tolist())

    product = jvm.from_java(shared.matmul(a.T))
    print("Java's product, in Python:", product.tolist())

    centre = jvm.function(lambda x: x - x.mean())
    print("Python's function, in Java:", centre.apply(shared))
