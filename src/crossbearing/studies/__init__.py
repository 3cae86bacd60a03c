"""Simulation, Monte-Carlo studies and the paper's figures."""

from pathlib import Path

PAPER_FIGURES = tuple(Path(__file__).parent / "paper" / f"figure{n}.toml" for n in (1, 2, 3))
