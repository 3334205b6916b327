"""Where the tests find the checkout and its build."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TDKIT_BUILD_DIR", ROOT / "build")).resolve()
CORPUS = ROOT / "test" / "corpus"
