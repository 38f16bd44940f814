"""Users' text in ASCII, as an engineer would type it: m/s^2, deg, us, theta_dot."""

import re
import unicodedata

from anyascii import anyascii

_SYMBOLS = {"·": "*", "⋅": "*", "±": "+/-", "≈": "~", "→": "->"}
_DOT_ABOVE = "\N{COMBINING DOT ABOVE}"
_MICRO = r"(?<![A-Za-z])[µμ](?=(?:[smgAVFHTSWNJ]|rad|Pa|bar|mol)(?![A-Za-z]))"


def in_ascii(text: str) -> str:
    if text.isascii():
        return text
    text = re.sub("[⁺⁻⁰¹²³⁴-⁹]+", lambda power: "^" + power[0], text)
    text = re.sub(_MICRO, "u", text)
    text = re.sub(r"(?<=\d)°", " °", text)
    text = unicodedata.normalize("NFKD", text).replace(_DOT_ABOVE, "_dot")
    return re.sub(r"[^\x00-\x7f]", lambda match: _spelt(match[0]), text)


def _spelt(character: str) -> str:
    name = unicodedata.name(character, "")
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER .*?(\w+)", name):
        letter = greek[2].replace("LAMDA", "LAMBDA")
        return letter.lower() if greek[1] == "SMALL" else letter.capitalize()
    return _SYMBOLS.get(character, anyascii(character))
