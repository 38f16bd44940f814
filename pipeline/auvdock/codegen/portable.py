"""The portable target: a tuned file as a compiler without extensions sees it.

Every conditional in a controller's .c asks for an extension, and has ISO C in its `#else`.
"""

import re

PORTABLE_FLAG = "-DAUVDOCK_PORTABLE"  # makes any compiler take the same branches
_CONDITIONAL = re.compile(r"#(if|elif|else|endif)")


def without_extensions(source: str) -> str:
    in_else: list[bool] = []  # for each conditional that is open
    kept = []
    for line in source.splitlines(keepends=True):
        directive = _CONDITIONAL.match(line)
        if not directive:
            kept += [line] if all(in_else) else []
        elif directive[1] == "if":
            in_else.append(False)
        elif directive[1] == "else":
            in_else[-1] = True
        elif directive[1] == "endif":
            in_else.pop()
    return re.sub(r"\n{3,}", "\n\n", "".join(kept))
