"""Slow checks against the real tools, with the system tests' helpers and fixtures."""

import runpy
import sys
from pathlib import Path

SYSTEM = Path(__file__).resolve().parents[1] / "system"
sys.path.append(str(SYSTEM))
globals().update({name: value for name, value in runpy.run_path(str(SYSTEM / "conftest.py")).items()
                  if not name.startswith("__")})
