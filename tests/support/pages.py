"""The examples in the manual."""

import re

BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```", re.MULTILINE | re.DOTALL)


def code_of(path):
    """A page's blocks in order, each line at its own number so that tracebacks point to it."""
    text = path.read_text(encoding="utf-8")
    if path.suffix == ".py":
        return text
    code = ""
    for block in BLOCK.finditer(text):
        code += "\n" * (text.count("\n", 0, block.start(2)) - code.count("\n"))
        code += re.sub(f"(?m)^{block[1]}", "", block[2])
    return code
