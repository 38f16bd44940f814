"""Proves the C that is in a bundle free of run-time errors, and its commands within their limits."""

import logging
import re

from auvdock.assess.proof import driver, eva
from auvdock.assess.proof.alarms import Alarm, alarm_at, alarms_in
from auvdock.assess.proof.eva import missing_analyser
from auvdock.assess.proof.regions import Region, regions
from auvdock.assess.proof.state import whole_uses
from auvdock.assess.proof.tuned import TunedPaths, compare_builds
from auvdock.bundle import Bundle, Folder, load
from auvdock.bundle.manifest import FORMAT
from auvdock.codegen.controller import controller_files
from auvdock.core.errors import BadInput
from auvdock.core.record import Record

__all__ = ["Alarm", "Proof", "TunedPaths", "missing_analyser", "prove"]

_PROPERTIES = (
    "No access is out of bounds, and no pointer is invalid.",
    "No value is read before it is set.",
    "No signed integer overflows, and no integer is divided by zero.",
    "No shift is negative or too long, and no conversion to a signed integer or from a float is out of range.",
    "Every command is finite and within its lower and upper limit.",
)
_ASSUMPTIONS = (
    "The caller resets first, makes one call at a time, and passes separate arrays of the sizes in the header.",
    "The compiler is right, the stack is large enough, and floats follow IEEE 754, so there is no -ffast-math.",
    "A plain char, of which the generated C has none, is signed.",
)
_UNSEEN_EDIT = (
    "this branch was edited, and the proof sees only the other; keep edits out of branches that a build chooses"
)
_WHOLE_STATE = (
    "the state is taken as a whole, so the bounds of its arrays cannot be proved; take its members one by one"
)
log = logging.getLogger(__name__)


class Proof(Record):
    controller: str
    fingerprint: str
    passed: bool
    analyser: str
    functions: tuple[str, ...]  # that may be called, in any order and with any values
    properties: tuple[str, ...]  # that hold; empty if there is an alarm
    assumptions: tuple[str, ...]
    alarms: tuple[Alarm, ...]
    tuned: TunedPaths | None  # None if every build compiles only what was analysed, or if there is an alarm
    outdated: bool = False  # whether the C that failed is an earlier generator's

    @property
    def failures(self) -> list[str]:
        return [*map(str, self.alarms), *([str(self.tuned)] if self.tuned and self.tuned.different else [])]


def prove(bundle: Folder | Bundle) -> Proof:
    """Analyse the bundle's C, edits included. C that cannot be proved gives a result that has not `passed`."""
    bundle = load(bundle)
    if missing := missing_analyser():
        raise BadInput(missing)
    name, sources = bundle.controller.name, bundle.sources()
    log.info("%s: proving", name)
    calls = driver.calls_of(name, sources[f"{name}.h"])
    if bundle.edited:  # the generator's own functions are called as it declares them, whatever their arguments' names
        calls |= {
            at: given for at, given in driver.calls_of(name, _generated(bundle)[f"{name}.h"]).items() if at in calls
        }
    alarms, output = [alarm_at(sources, *place, _WHOLE_STATE) for place in whole_uses(name, sources)], ""
    if not alarms:
        output = eva.analyse(driver.files(bundle.controller, sources, calls), bundle.target)
        alarms = alarms_in(output, bundle.controller, sources)

    unproved = [region for region in regions(sources) if region.has_code and not region.is_kept_in(output)]
    if bundle.edited and not alarms:
        alarms = _unseen_edits(bundle, unproved)
    tuned_lines = [(region.first, region.last) for region in unproved if region.file.endswith(".c")]
    tuned = compare_builds(bundle, tuned_lines) if tuned_lines and not alarms else None

    unknown = [function for function, arguments in calls.items() if arguments is None]
    return Proof(
        controller=name,
        fingerprint=bundle.fingerprint,
        passed=not alarms and not (tuned and tuned.different),
        analyser=f"Frama-C {re.split('[ -]', eva.version())[0]}, Eva",
        functions=tuple(function for function in calls if function not in unknown),
        properties=() if alarms else _PROPERTIES,
        assumptions=(*_ASSUMPTIONS, *(f"Nothing calls {at}, whose arrays have no known size." for at in unknown)),
        alarms=tuple(alarms),
        tuned=tuned,
        outdated=bool(alarms) and (bundle.format < FORMAT or (not bundle.edited and _generated(bundle) != sources)),
    )


def _unseen_edits(bundle: Bundle, unproved: list[Region]) -> list[Alarm]:
    """Equal bits on some inputs are evidence enough only for the generator's own tuned code."""
    generated = {region.text for region in regions(_generated(bundle))}
    return [Alarm(file=at.file, line=at.first, meaning=_UNSEEN_EDIT) for at in unproved if at.text not in generated]


def _generated(bundle: Bundle) -> dict[str, str]:
    files = controller_files(bundle.controller, bundle.fingerprint, bundle.selftest, bundle.target)
    return {name: text for name, text in files.items() if name.endswith((".c", ".h"))}
