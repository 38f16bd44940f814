"""An evaluation, as the terminal shows it."""

from auvdock.assess.conduct import Straying
from auvdock.assess.evaluation import Evaluation
from auvdock.assess.review import Review
from auvdock.assess.sweeps import Sweep
from auvdock.cli.output import print_table, print_tuning
from auvdock.report.review import energy_cells, envelope_table, margins_table, sensitivity_table, unranked

_VERDICTS = {"met": "met", "not met": "NOT met", "undecided": "NOT shown by these runs"}


def show(result: Evaluation) -> None:
    last = result.first_seed + result.runs - 1
    flown = f"{result.runs:,} runs, seeds {result.first_seed} to {last}" if result.runs > 1 else f"seed {last}"
    flown = flown if result.soft.interval else "one run, since nothing is left to chance"
    print(f"{result.controller} on {result.where}: {flown}")
    print_tuning(result.parameters)
    for note in result.notes:
        print(note)
    if "," in result.method:
        print(f"Its method is {result.method}.")
    if result.open_loop:
        print("This controller is open-loop: it plays back a plan, and cannot correct for another start or a current.")
    for label, share in (("docked", result.docked), ("soft", result.soft)):
        print(f"{label:7}{share}" + (f"  (95% interval {share.bounds})" if share.interval else ""))
    if result.required is not None and result.verdict:
        asker = "project" if result.simulator else "task"
        print(f"The {asker} asks for {100 * result.required:g}% soft: {_VERDICTS[result.verdict]}.")
        if result.verdict == "undecided" and result.looks == 1:
            print("To fly enough runs to tell, add: --decide")

    if result.time and result.travel:
        contact = [(f"{at.name} at contact, {at.unit}".rstrip(", "), at.spread, at.allowed) for at in result.contact]
        rows = [("time, s", result.time, ""), *contact, ("travel", result.travel, "")]
        print()
        if result.runs == 1:
            print_table(["", "value", "limit"], ([label, f"{of.median:g}", limit] for label, of, limit in rows))
        else:
            print_table(
                ["of the docked runs", "least", "mean", "median", "99th percentile", "most", "limit"],
                ([label, *(f"{value:g}" for _, value in spread), limit] for label, spread, limit in rows),
            )
    if result.minimum_time is not None:
        above = "" if result.above_minimum is None else f"; this controller is {result.above_minimum:.1%} above it"
        print(f"\nThe minimum time of a soft dock is {result.minimum_time:.2f} s{above}.")
    _show_conduct(result)
    _show_missions(result)
    if result.failures:
        print()
        print_table(
            ["failure", "runs", "first seeds"],
            ([at.cause, f"{at.count:,}", " ".join(map(str, at.seeds))] for at in result.failures),
        )
        if result.runs > 1:
            print(f"To fly one again and keep its log, add: --seed {result.failures[0].seeds[0]} --runs 1 --logs DIR")
    if result.straying:
        _show_straying(result.straying)
    if result.sweeps:
        _show_sweeps(result.sweeps)
    if result.review:
        _show_review(result.review)
    if result.logs:
        print(f"\nwrote {result.logs[0]}" + (f" and {len(result.logs) - 1} more" if result.logs[1:] else ""))


def _show_conduct(result: Evaluation) -> None:
    arrivals, missed = result.arrivals, result.arrivals.missed
    false = f"ARRIVED more than {arrivals.far:g} half-widths from the goal's centre"
    false += "" if arrivals.farthest is None else f"; the farthest was {arrivals.farthest:.2f}"
    early = arrivals.early if arrivals.early.count or result.modes else None
    rows = [
        ("false arrivals", arrivals.false, false, arrivals.false_seeds),
        ("early arrivals", early, f"ARRIVED, and no dock within {arrivals.lead:g} s", arrivals.early_seeds),
        ("missed arrivals", missed, f"soft, but no ARRIVED when held for {arrivals.held:g} s", arrivals.missed_seeds),
        ("gave up", result.gave_up, "ABORTED before the run ended", ()),
    ]
    print()
    for label, share, meaning, seeds in rows:
        if share:
            listed = f"; first seeds {' '.join(map(str, seeds))}" if seeds else ""
            print(f"{label:17}{share.count:,} of {share.runs:,}  ({meaning}{listed})")
    print(f"{'SUSPECT':17}{100 * result.suspect:.3g}% of steps")


def _show_missions(result: Evaluation) -> None:
    if tries := result.tries:
        docked_on = ", ".join(f"{count:,} on try {number}" for number, count in tries.docked_on.items())
        print(f"{'first pass':17}{tries.first_pass}" + (f"  (docked: {docked_on})" if docked_on else ""))
    if result.modes:
        print(f"{'mean seconds in':17}" + ", ".join(f"{mode} {seconds:.3g}" for mode, seconds in result.modes.items()))
    if navigation := result.navigation:
        rows = [[at.name, f"{at.rms_error:.3g} {at.unit}", f"{at.within:.2%}"] for at in navigation.accuracies]
        if navigation.goal_within is not None:
            rows.append(["the goal's, at once", "", f"{navigation.goal_within:.2%}"])
        print()
        print_table(["estimate of", "rms error", f"steps within {navigation.sigmas} sigma"], rows)


def _show_straying(straying: Straying) -> None:
    print(f"\nOf the runs that did not dock, {straying.runs:,} flown on for {straying.seconds:g} s:", end=" ")
    print(f"{straying.gave_up:,} gave up.")
    print_table(
        ["strayed", "least", "most"],
        ([f"{at.name}, {at.unit}".rstrip(", "), f"{at.least:.4g}", f"{at.most:.4g}"] for at in straying.extremes),
    )


def _show_sweeps(sweeps: tuple[Sweep, ...]) -> None:
    rows = []
    for sweep in sweeps:
        stands, last = sweep.stands, sweep.levels[-1]
        stood = (f"{stands.level:g}", stands.soft) if stands else ("", "")
        fell = (f"{last.level:g}", last.soft) if stands != last else ("", "")
        rows.append([sweep.stress, sweep.unit, *stood, *fell, sweep])
    print()
    verdict = f"stands, at {sweeps[0].threshold:.0%} soft"
    print_table(["stress", "unit", "level", "soft", "next level", "soft", verdict], rows)


def _show_review(review: Review) -> None:
    margins, sensitivity = review.margins, review.sensitivity
    print(f"\nMargins for {100 * margins.required:g}% soft, with {margins.nominal.runs:,} runs a level:")
    if margins.gains:
        print_table(*margins_table(margins))
    else:
        print("There are none: the requirement is lost with nothing changed.")
    print(f"\nEach parameter alone, wrong by a factor of up to {sensitivity.factor:g}, and each lag:")
    if sensitivity.ranked:
        print_table(*sensitivity_table(sensitivity))
    if sensitivity.unranked:
        print(unranked(sensitivity))
    if envelope := review.envelope:
        axes = " towards ".join(axis.name for axis in envelope.axes)
        print(f"\nSoft in {envelope.rays[0].soft[0].runs:,} runs of each current, by direction from {axes} and speed:")
        print_table(*envelope_table(envelope))
    if review.energy:
        print("\nThrust:", ", ".join(f"{name} {value}" for name, value in energy_cells(review.energy).items()))
