"""Checks the portable C with cppcheck's MISRA addon, against the deviations in docs/misra.md.

    python benchmarks/misra.py [--without-weights] [BUNDLE or ONNX FILE ...]

By default it takes every checked-in bundle. It exits 1 on any finding that is not a listed deviation.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

import auvdock

ROOT = Path(__file__).parents[1]
MANUAL = (ROOT / "docs/misra.md").read_text()
DEVIATIONS = set(re.findall(r"(?m)^\| (\d+\.\d+) \|", MANUAL))
COMMAND = re.findall(r"(?m)^cppcheck .*(?= \S+\.c$)", MANUAL)[0].split()
_WEIGHTS = re.compile(r"(?ms)(_weight\[[^=;]*= \{)\n.*?^\};")


def findings(source: Path) -> Counter[str]:
    """By the number of the rule, or by the name of one of cppcheck's own checks."""
    result = subprocess.run([*COMMAND, "--template={id}", source], capture_output=True, text=True, check=True)
    return Counter(word.removeprefix("misra-c2012-") for word in (result.stdout + result.stderr).splitlines())


def portable_source(given: Path, folder: Path) -> Path:
    if given.suffix == ".onnx":
        bundle = auvdock.import_onnx(given, "policy", folder, target="portable")
    else:
        bundle = auvdock.generate(shutil.copytree(given, folder), "portable")
    return folder / f"{bundle.controller.name}.c"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("given", nargs="*", type=Path)
    parser.add_argument("--without-weights", action="store_true", help="empty those tables, which take most time")
    arguments, unlisted = parser.parse_args(), set[str]()
    for given in arguments.given or sorted(path.parent for path in ROOT.glob("generated/*/*/bundle.json")):
        with tempfile.TemporaryDirectory() as scratch:
            source = portable_source(given, Path(scratch, "bundle"))
            if arguments.without_weights:
                source.write_text(_WEIGHTS.sub(r"\g<1>0};", source.read_text()))
            found = findings(source)
        unlisted |= found.keys() - DEVIATIONS
        print(f"{given}: " + ", ".join(f"{count} of {rule}" for rule, count in sorted(found.items())), flush=True)
    print("not listed:", ", ".join(sorted(unlisted)) or "none")
    return int(bool(unlisted))


if __name__ == "__main__":
    sys.exit(main())
