"""An exception of the jar's own reaches Python as itself."""


def test_a_singular_matrix(processes):
    code = """
        try:
            jpype.JClass("org.ndbridge.Linalg").inv(nd.zeros((3, 3)))
        except jpype.JClass("java.lang.IllegalArgumentException") as error:
            print(error)
    """
    expected = "org.ndbridge.LinAlgException: inv: the matrix is singular\n"
    assert processes.finish(processes.bridged(code)) == (0, expected, "")
