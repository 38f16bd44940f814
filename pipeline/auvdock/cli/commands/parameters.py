import json

from auvdock.cli.options import AsJson, BundleFolder
from auvdock.cli.output import print_table


def command(bundle: BundleFolder, as_json: AsJson = False) -> None:
    """List the parameters that firmware may change, and that evaluate and replay take with --set."""
    from auvdock.bundle.tuning import tunables
    from auvdock.core.tunable import shortest

    found = tunables(bundle)
    if as_json:
        print(json.dumps({name: each.model_dump() for name, each in found.items()}, indent=1))
    elif found:
        rows = ([name, shortest(each.value), each.span, each.unit, each.meaning] for name, each in found.items())
        print_table(["parameter", "designed", "range", "unit", "meaning"], rows)
    else:
        print(f"{bundle} has no tunable parameters")
