"""A review as tables of words, for the page and the terminal."""

from auvdock.assess.review.energy import Energy
from auvdock.assess.review.envelope import Envelope
from auvdock.assess.review.margins import Margin, Margins
from auvdock.assess.review.sensitivity import Effect, Sensitivity
from auvdock.report.summary import Table


def margins_table(margins: Margins) -> Table:
    rows = []
    for gain in margins.gains:
        name = "all gains at once" if gain.actuators[1:] else f"gain of {gain.actuators[0]}"
        rows.append([name, *_margin(gain.lower, "{:g}x"), *_margin(gain.upper, "{:g}x")])
    if margins.delay:
        rows.append(["added delay", "", "", *_margin(margins.delay, "{:g} s")])
    return ["margin", "holds down to", "lost at", "holds up to", "lost at"], rows


def sensitivity_table(sensitivity: Sensitivity) -> Table:
    ranks = [effect.rank for effect in sensitivity.ranked]
    rows = [
        [
            f"{effect.rank}{'=' * (ranks.count(effect.rank) > 1)}",
            effect.name,
            f"{effect.loss:.1%}",
            "{:.1%} to {:.1%}".format(*effect.interval),
            _harmful(effect),
            effect.meaning,
        ]
        for effect in sensitivity.ranked
    ]
    return ["rank", "parameter", "soft docks lost", "95% interval", "mostly when", "meaning"], rows


def unranked(sensitivity: Sensitivity) -> str:
    if not (rest := sensitivity.unranked):
        return ""
    which = f"The other {len(rest)}" if sensitivity.ranked else f"All {len(rest)}"
    most = max(effect.interval[1] for effect in rest)
    return f"{which} show no loss that these runs can tell from chance; each loses less than {most:.1%}."


def envelope_table(envelope: Envelope) -> Table:
    unit = envelope.axes[0].unit
    rows = []
    for ray in envelope.rays:
        holds = "-" if ray.holds is None else f"{ray.holds:g}{' or more' * (ray.holds == envelope.speeds[-1])}"
        rows.append([f"{ray.direction:g}", holds, *(str(share) for share in ray.soft[1:])])
    return ["towards, deg", f"holds to, {unit}".rstrip(", "), *(f"{speed:g}" for speed in envelope.speeds[1:])], rows


def energy_cells(energy: Energy) -> dict[str, str]:
    return {
        "median work": _joules(energy.work.median),
        "most work": _joules(energy.work.most),
        "median power": f"{energy.power.median:.3g} W",
        "median impulse": f"{energy.impulse.median:,.4g} N s",
    }


def _margin(margin: Margin, form: str) -> list[str]:
    lost = "beyond the range tried" if margin.beyond else "not shown"
    return [form.format(margin.holds), lost if margin.lost is None else form.format(margin.lost)]


def _harmful(effect: Effect) -> str:
    if effect.added_lag:
        return f"longer, by up to {effect.added_lag:g} s"
    share = effect.too_low / effect.loss
    return "too small" if share > 0.75 else "too large" if share < 0.25 else "either"


def _joules(work: float) -> str:
    return f"{work / 1000:.3g} kJ" if work >= 999.5 else f"{work:.3g} J"
