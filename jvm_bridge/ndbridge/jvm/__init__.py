"""The bridge between Python and the JVM: one process, one engine, and arrays that both can hold."""

from ndbridge.jvm._installation import jar_path
from ndbridge.jvm._start import start
from ndbridge.jvm._values import from_java, function, to_java

__all__ = ["from_java", "function", "jar_path", "start", "to_java"]
