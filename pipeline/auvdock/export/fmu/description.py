"""An FMU's variables, and the modelDescription.xml that lists them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from auvdock.core.signal import Parameter, Signal

TOOL = "auvdock"
Causality = Literal["input", "output", "local", "parameter"]


@dataclass(frozen=True)
class Variable:
    name: str
    causality: Causality
    unit: str = ""
    meaning: str = ""
    start: float = 0.0
    low: float = -math.inf
    high: float = math.inf
    integer: bool = False
    tunable: bool = False  # a parameter that may also be set between two steps

    @classmethod
    def of(cls, signal: Signal | Parameter, causality: Causality, start: float = 0.0, prefix: str = "") -> Self:
        """With no limits: tools stop at a value beyond them, where the C has its own guards."""
        return cls(prefix + signal.name, causality, signal.unit, signal.meaning, float(start))


@dataclass(frozen=True)
class Model:
    """`groups` are the variables, in the order of their value references. `template` wraps the C of `sources`."""

    name: str
    summary: str
    groups: Mapping[str, Sequence[Variable]]
    sources: Mapping[str, str]
    template: str
    context: Mapping[str, Any]
    period: float | None
    duration: float | None

    @property
    def variables(self) -> list[Variable]:
        """A name that is taken gets its group's in front, as in cmd_n."""
        named: dict[str, Variable] = {}
        for group, variables in self.groups.items():
            for variable in variables:
                name = _printable(variable.name) or group
                while name in named:
                    name = f"{group}_{name}"
                named[name] = replace(variable, name=name, unit=_printable(variable.unit))
        return list(named.values())


def model_description(model: Model, guid: str, files: Iterable[str]) -> bytes:
    about = {"modelName": model.name, "guid": guid, "description": _printable(model.summary), "generationTool": TOOL}
    root = Element("fmiModelDescription", {"fmiVersion": "2.0", "variableNamingConvention": "flat"} | about)
    abilities = ("canHandleVariableCommunicationStepSize", "canGetAndSetFMUstate", "canNotUseMemoryManagementFunctions")
    simulation = SubElement(root, "CoSimulation", {"modelIdentifier": model.name} | dict.fromkeys(abilities, "true"))
    _add_list(simulation, "SourceFiles", "File", [{"name": name} for name in files if name.endswith(".c")])
    variables = model.variables
    _add_list(root, "UnitDefinitions", "Unit", [{"name": unit} for unit in sorted({v.unit for v in variables} - {""})])
    if model.period:
        SubElement(root, "DefaultExperiment", startTime="0", stopTime=repr(model.duration), stepSize=repr(model.period))
    SubElement(root, "ModelVariables").extend(_scalar(at, variable) for at, variable in enumerate(variables))

    outputs, parameters = (
        [str(index) for index, variable in enumerate(variables, start=1) if variable.causality == causality]
        for causality in ("output", "parameter")
    )
    structure = SubElement(root, "ModelStructure")
    # An output changes only in a step, so a loop of two FMUs is not algebraic.
    for tag, dependencies in (("Outputs", ""), ("InitialUnknowns", " ".join(parameters))):
        _add_list(structure, tag, "Unknown", [{"index": index, "dependencies": dependencies} for index in outputs])
    indent(root)
    return bytes(tostring(root, encoding="UTF-8", xml_declaration=True))


def _scalar(reference: int, variable: Variable) -> Element:
    variability = "discrete" if variable.integer else "continuous"
    if variable.causality == "parameter":
        variability = "tunable" if variable.tunable else "fixed"
    kind = {"causality": variable.causality, "variability": variability, "description": _printable(variable.meaning)}
    scalar = Element("ScalarVariable", {"name": variable.name, "valueReference": str(reference)} | kind)
    attributes = {"unit": variable.unit} if variable.unit else {}
    if variable.causality in ("input", "parameter"):
        attributes["start"] = "NaN" if math.isnan(variable.start) else repr(variable.start)
    attributes |= {key: repr(at) for key, at in (("min", variable.low), ("max", variable.high)) if math.isfinite(at)}
    SubElement(scalar, "Integer" if variable.integer else "Real", attributes)
    return scalar


def _add_list(parent: Element, tag: str, entry: str, entries: Sequence[dict[str, str]]) -> None:
    if entries:  # the schema has no empty lists
        SubElement(parent, tag).extend(Element(entry, attributes) for attributes in entries)


def _printable(text: str) -> str:
    """XML has no way to write most control characters."""
    return "".join(character if character.isprintable() else " " for character in text).strip()
