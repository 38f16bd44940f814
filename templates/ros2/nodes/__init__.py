"""The nodes. They are the same for every controller, and learn of this one from interface.json."""

import json
from pathlib import Path

FOLDER = Path(__file__).parent
INTERFACE = json.loads((FOLDER / "interface.json").read_text())
