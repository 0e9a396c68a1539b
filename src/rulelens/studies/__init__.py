"""Sweeps that answer one question each, and the pages under results/ that they write.

A study is a folder with its experiments, its page, and a `study.py` whose `run` returns the files to write.
"""

from pathlib import Path

# Found without importing any, so that the command line's help is instant.
NAMES = sorted(file.parent.name for file in Path(__file__).parent.glob("*/study.py"))
