"""The stretches of C between conditional directives, marked so that the preprocessor tells which ones it keeps."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

_DIRECTIVE = r"[ \t]*#[ \t]*(?:if|elif|else|endif)(?:/\*(?s:.*?)\*/|\\\n|.)*\n"


@dataclass(frozen=True)
class Region:
    file: str
    first: int  # the line of its directive
    directive: str
    code: str

    @property
    def text(self) -> str:
        return self.directive + self.code

    @property
    def last(self) -> int:
        return self.first + self.text.count("\n") - 1

    @property
    def has_code(self) -> bool:
        return bool(self.code.strip())

    @property
    def marker(self) -> str:
        return f"analysed_{self.file[-1]}_{self.first}_"

    def is_kept_in(self, output: str) -> bool:
        """By the warning itself, and not by a line that the compiler quotes beneath another."""
        return bool(re.search(rf"(?m)^\S+:\d+:\d+: .*{self.marker}", output))

    @property
    def marked(self) -> str:
        """The same code on the same line numbers, after a warning that names it."""
        line = self.first + self.directive.count("\n")
        return f"{self.directive}#warning {self.marker}\n#line {line}\n{self.code}"


def regions(sources: Mapping[str, str]) -> list[Region]:
    found = []
    for file, text in sources.items():
        parts, line = ["", *re.split(f"^({_DIRECTIVE})", text, flags=re.MULTILINE)], 1
        for directive, code in zip(parts[::2], parts[1::2], strict=True):
            found.append(Region(file, line, directive, code))
            line = found[-1].last + 1
    return found
