"""What the analyser could not rule out, by line and in plain words."""

import re
from collections.abc import Mapping

from auvdock.core.controller import Controller
from auvdock.core.record import Record
from auvdock.targets.tools import ToolFailed

_MESSAGE = re.compile(r"^\[([^]\n]+)\] (?:([^\s:]+):(\d+): *)?(.*(?:\n .*)*)", re.MULTILINE)
_MEANINGS = {
    "out of bounds|invalid pointer|were invalid|escaping|dangling": "an access may be out of bounds",
    "uninitialized|indeterminate": "a value may be read before it is set",
    "signed overflow": "a signed integer may overflow",
    "division by zero": "an integer may be divided by zero",
    "shift": "a shift may be negative or too long",
    "conversion|downcast|non-finite": "a conversion may be out of range",
    "assembly": "the proof cannot see into assembly",
    "[Nn]either code nor|implicit-function": "the proof cannot see into a function that recurses or has no body",
}
_DEFINITION = re.compile(r"^(?!typedef)\w[^;={}(]*?\b(\w+)\([^;{}]*\)\s*\{", re.MULTILINE)


class Alarm(Record):
    file: str
    line: int
    function: str = ""
    meaning: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}{f', in {self.function}' if self.function else ''}: {self.meaning}"


def alarms_in(output: str, controller: Controller, sources: Mapping[str, str]) -> list[Alarm]:
    """Any warning counts, since one that is not an alarm says that something was assumed."""
    name = controller.name
    source, step = f"{name}.c", _line_of_commands(name, sources[f"{name}.c"])
    found: dict[tuple[str, int, str], str] = {}  # by file, line and meaning, the first that the analyser said of it
    for kind, file, line, text in _MESSAGE.findall(output):
        text, file = " ".join(text.split()), file.removeprefix("./")
        place: tuple[str, int] = (file, int(line)) if file in sources else (source, step)
        if beyond := re.match(r"Frama_C_show_each_beyond_limits\D*(\d+)\S* (.*)", text):
            command = controller.commands[int(beyond[1])]
            meaning = f"the command {command.name} may leave its limits of {command.low:g} to {command.high:g}"
            found.setdefault((*place, meaning), f"it may be {beyond[2]}")
        elif text.startswith("Frama_C_show_each_stop"):
            found.setdefault((*place, "the program may be stopped"), "by abort or exit")
        elif text.startswith("Warning:") and file not in sources and "uninitialized" in text:
            found.setdefault((*place, "a step may return with a command unset"), "on a path that does not write it")
        elif text.startswith("Warning:"):
            meanings = (meaning for words, meaning in _MEANINGS.items() if re.search(words, f"{kind} {text}"))
            found.setdefault((*place, next(meanings, "this was not proved")), text.removeprefix("Warning: "))
        elif kind == "kernel" and file in sources:
            found.setdefault((*place, "the analyser cannot read this as ISO C"), re.split(" Location:", text)[0])
    for file, line, text in re.findall(r"^(?:\./)?(\S+?):(\d+):\d+: (?:fatal )?error: (.*)", output, re.MULTILINE):
        found.setdefault((file, int(line), "the C does not compile"), text)

    if not found and not re.search(r"^ *0 alarms generated", output, re.MULTILINE):
        errors = [" ".join(text.split()) for *_, text in _MESSAGE.findall(output) if re.search("Error|Failure", text)]
        raise ToolFailed(f"frama-c did not finish: {errors[0] if errors else 'it gave no reason'}")
    if not found and "Frama_C_show_each_step_returns" not in output:
        found[source, step, "a reset or a step never returns"] = "so nothing follows from the proof"
    return [alarm_at(sources, file, line, f"{meaning} ({said})") for (file, line, meaning), said in found.items()]


def alarm_at(sources: Mapping[str, str], file: str, line: int, meaning: str) -> Alarm:
    return Alarm(file=file, line=line, function=_function_at(sources.get(file, ""), line), meaning=meaning)


def _line_of_commands(name: str, source: str) -> int:
    """Where the step writes its commands, or else where it starts."""
    step = re.search(rf"(?ms)^int {name}_step\([^;]*?\{{.*?^\}}", source)
    if not step:
        return 1
    written = [step.start() + at.start() for at in re.finditer(r"\bcmd\[[^]]*\] *[-+*/]?=", step[0])]
    return source.count("\n", 0, max(written, default=step.start())) + 1


def _function_at(source: str, line: int) -> str:
    end = sum(len(text) + 1 for text in source.split("\n")[:line])
    last = [None, *_DEFINITION.finditer(source, 0, end)][-1]
    return last[1] if last and "\n}" not in source[last.end() : end - 2] else ""
