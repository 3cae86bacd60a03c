"""What ``--plot`` draws: a spectrum if the run turns out to have one block, and else a track."""

from collections.abc import Sequence
from pathlib import Path

from crossbearing.cli.console import say
from crossbearing.cli.fitting import Fitter
from crossbearing.output.records import Results
from crossbearing.plots.saving import save
from crossbearing.plots.spectrum import View, plot_block
from crossbearing.plots.track import Track
from crossbearing.recordings.recording import Block


class Picture:
    def __init__(self, path: Path, fitter: Fitter, truth_deg: Sequence[float]) -> None:
        self.path, self._fitter, self._truth_deg = path, fitter, truth_deg
        self._track = Track()
        self._only: tuple[Block, Results, View] | None = None

    def add(self, results: Results) -> None:
        self._track.add(results)
        self._only = None
        if results.of_block["block"] == [0] and (searched := results.symmetry):
            view = View(searched.azimuth_deg, searched.elevation_deg, searched.normal)
            self._only = results.blocks[0], results, view

    def save(self) -> None:
        if self._only:
            block, results, view = self._only
            spectra = self._fitter.spectra(block)
            save(plot_block(results.records()[0], spectra, view, self._truth_deg), self.path)
        else:
            save(self._track.plot(), self.path)
        say(f"wrote {self.path}")
