"""A review as tables of words, for the page and the terminal."""

from auvdock.assess.review.energy import Energy
from auvdock.assess.review.envelope import Envelope
from auvdock.assess.review.margins import Margin, Margins
from auvdock.assess.review.sensitivity import Effect, Sensitivity
from auvdock.problems.marine.terms import is_added_mass
from auvdock.report.summary import Table


def margins_table(margins: Margins) -> Table:
    rows = []
    for gain in margins.gains:
        name = "all gains at once" if gain.actuators[1:] else f"gain of {gain.actuators[0]}"
        rows.append([name, *_margin(gain.lower, "{:g}x"), *_margin(gain.upper, "{:g}x")])
    if margins.delay:
        rows.append(["added delay", "", "", *_margin(margins.delay, "{:g} s")])
    return ["margin", "holds down to", "lost at", "holds up to", "lost at"], rows


def sensitivity_table(sensitivity: Sensitivity, ranked: bool = True) -> Table:
    """Of the effects that are ranked, or of the others."""
    ranks, rows = [effect.rank for effect in sensitivity.ranked], []
    for effect in sensitivity.ranked if ranked else sorted(sensitivity.unranked, key=lambda at: at.name):
        rank = f"{effect.rank}{'=' if ranks.count(effect.rank) > 1 else '.'} " if ranked else ""
        interval = "{:.1%} to {:.1%}".format(*effect.interval)
        rows.append([rank + effect.name, f"{effect.loss:.1%}", interval, _harmful(effect), effect.meaning])
    return ["parameter", "soft docks lost", "95% interval", "mostly when", "meaning"], rows


def unranked(sensitivity: Sensitivity) -> str:
    """With the upper ends of their intervals."""
    rest = sensitivity.unranked
    kinds = {
        "any of them": rest,
        "an added mass": [effect for effect in rest if is_added_mass(effect.name)],
        "a lag": [effect for effect in rest if effect.added_lag],
    }
    bounds = [f"{max(at.interval[1] for at in some):.1%} for {kind}" for kind, some in kinds.items() if some]
    which = f"The other {len(rest)}" if sensitivity.ranked else f"All {len(rest)}"
    return f"{which} show no loss that these runs can tell from chance. The loss is at most {'; '.join(bounds)}."


def envelope_table(envelope: Envelope) -> Table:
    """Shares are rounded down, so that 100% has no failure."""
    speeds, rows = envelope.speeds, []
    words = {None: "none", 0: f"under {speeds[1]:g}", speeds[-1]: f"{speeds[-1]:g} or more"}
    for ray in envelope.rays:
        shares = (f"{100 * share.count // share.runs}%" for share in ray.soft[1:])
        rows.append([f"{ray.direction:g}", words.get(ray.holds) or f"{ray.holds:g}", *shares])
    holds = f"holds to, {envelope.axes[0].unit}".rstrip(", ")
    return ["towards, deg", holds, *(f"{speed:g}" for speed in speeds[1:])], rows


def energy_cells(energy: Energy) -> dict[str, str]:
    return {
        "median work": _joules(energy.work.median),
        "most work": _joules(energy.work.most),
        "median power": f"{energy.power.median:.3g} W",
        "median impulse": f"{energy.impulse.median:,.4g} N s",
    }


def _margin(margin: Margin, form: str) -> list[str]:
    lost = "beyond the range tried" if margin.beyond else "not by " + form.format(margin.trials[-1].level)
    return [form.format(margin.holds), lost if margin.lost is None else form.format(margin.lost)]


def _harmful(effect: Effect) -> str:
    if effect.added_lag:
        return f"longer, by up to {effect.added_lag:g} s"
    if not effect.rank:
        return ""
    share = effect.too_low / effect.loss
    return "too small" if share > 0.75 else "too large" if share < 0.25 else "either"


def _joules(work: float) -> str:
    return f"{work / 1000:.3g} kJ" if work >= 999.5 else f"{work:.3g} J"
