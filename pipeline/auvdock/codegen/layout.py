"""Templates print a statement or a comment on one line. This breaks those that are too long, and changes no token.

A statement breaks at its loosest operators first, and inside brackets only if it must.
"""

import re
import textwrap

WIDTH = 120
_STEP = 4  # of indentation
_LAST_COMMENT_COLUMN = 72  # a comment that would start further right goes above its code instead
_HEAD = re.compile(r"return |[^?,;]*? [-+*|]?= ")  # what comes before the value of a statement
_CHOICE = r" (?=[?:] )"
_BREAKS = (
    r"(?<=;) ",
    r"(?<=,) ",
    _CHOICE,
    *(f" (?=(?:{signs}) )" for signs in (r"\|\||&&", "[|&^]", "[=!<>]=|[<>]", "<<|>>", "[-+]", "[*/%]")),
)


def within_width(source: str) -> str:
    return re.sub(rf"(?m)^.{{{WIDTH + 1},}}$", lambda line: _line(line[0]), source)


def _line(line: str) -> str:
    if opening := re.match(r" *[/ ]\* +", line):
        return _comment(opening[0], line[opening.end() :])
    code, _, remark = line.partition(" /* ")
    if remark and len(code) < _LAST_COMMENT_COLUMN:
        return _comment(f"{code} /* ", remark)
    indent = len(code) - len(code.lstrip())
    above = _comment(" " * indent + "/* ", remark) + "\n" if remark else ""
    if code.startswith("#define") and len(code) > WIDTH:
        return above + "{} {} \\\n    {}".format(*code.split(maxsplit=2))
    return above + " " * indent + _broken(code.strip(), indent, indent, 0)


def _comment(start: str, text: str) -> str:
    words, ending = text.removesuffix(" */"), " */" * text.endswith(" */")
    star = start.rindex("*")
    lines = textwrap.wrap(words, WIDTH - len(start) - len(ending), break_on_hyphens=False)
    return start + ("\n" + " " * star + start[star:]).join(lines) + ending


def _broken(code: str, column: int, indent: int, after: int) -> str:
    """`code` starts in `column` and is followed by `after` characters. What hangs goes a step beyond `indent`."""
    if column + len(code) + after <= WIDTH:
        return code
    outermost = _without_bracketed(code)
    if (head := _HEAD.match(outermost)) and column + head.end() <= WIDTH:
        forms = _aligned_or_hanging(code[: head.end()], code[head.end() :], column, indent, after)
        return _best(forms[:1] if head[0] == "return " else forms[::-1], column, after)
    for pattern in _BREAKS:
        if spaces := [found.start() for found in re.finditer(pattern, outermost)]:
            parts = [code[start + 1 : end] for start, end in zip([-1, *spaces], [*spaces, len(code)], strict=True)]
            return _filled(parts, column, after, one_a_line=pattern == _CHOICE)
    if bracketed := [found.span() for found in re.finditer("@+", outermost)]:
        start, end = max(bracketed, key=lambda span: span[1] - span[0])
        forms = _aligned_or_hanging(code[:start], code[start:end], column, indent, after + len(code) - end)
        return _best([form + code[end:] for form in forms], column, after)
    return code


def _aligned_or_hanging(head: str, rest: str, column: int, indent: int, after: int) -> list[str]:
    start, inner = column + len(head), indent + _STEP
    return [
        head + _broken(rest, start, indent if head.endswith(" ") else start, after),  # nothing hangs left of a bracket
        head.rstrip() + "\n" + " " * inner + _broken(rest, inner, inner, after),
    ]


def _filled(parts: list[str], column: int, after: int, one_a_line: bool) -> str:
    """As many parts to a line as fit. One that has to be broken has its lines to itself."""
    lines: list[str] = []
    for at, part in enumerate(parts):
        following = after if at == len(parts) - 1 else 0
        has_room = lines and "\n" not in lines[-1] and column + len(lines[-1]) + 1 + len(part) + following <= WIDTH
        if has_room and not one_a_line:
            lines[-1] += f" {part}"
        else:
            lines.append(_broken(part, column, column, following))
    return ("\n" + " " * column).join(lines)


def _best(forms: list[str], column: int, after: int) -> str:
    """The first of those that fit in the fewest lines."""

    def excess_and_lines(form: str) -> tuple[int, int]:
        lines = (" " * column + form + " " * after).split("\n")
        return sum(max(0, len(line) - WIDTH) for line in lines), len(lines)

    return min(forms, key=excess_and_lines)


def _without_bracketed(code: str) -> str:
    """The same text, with @ for each character inside brackets."""
    depth, masked = 0, []
    for character in code:
        depth = max(0, depth - (character in ")]}"))
        masked.append("@" if depth else character)
        depth += character in "([{"
    return "".join(masked)
