import jpype
import numpy as np

from ndbridge import jvm, special
from support import assert_same_bits


def test_java_gives_the_bits_of_python():
    functions = jpype.JClass("org.ndbridge.Special")
    x = np.linspace(0.05, 0.95, 12).reshape(3, 4)
    java = jvm.to_java(x)
    assert_same_bits(jvm.from_java(functions.ndtri(java)), special.ndtri(x))
    assert_same_bits(jvm.from_java(functions.logNdtr(java)), special.log_ndtr(x))
    assert_same_bits(jvm.from_java(functions.gammaincc(2.5, java)), special.gammaincc(2.5, x))
    assert_same_bits(jvm.from_java(functions.betainc(2.0, 3.0, java)), special.betainc(2, 3, x))
    assert_same_bits(jvm.from_java(functions.softmax(java)), special.softmax(x))
