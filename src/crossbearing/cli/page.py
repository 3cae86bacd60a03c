"""What ``--serve`` is given of a run: each batch's results, with spectra to draw them over."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from crossbearing.cli.fitting import Fitter
from crossbearing.live.board import Board
from crossbearing.live.chart import Chart
from crossbearing.live.sighting import Spectrum, sighting
from crossbearing.output.records import Results
from crossbearing.recordings.receivers.link import ReceiverWarning
from crossbearing.recordings.recording import Block

_BACKDROP_SNAPSHOTS = 4096  # leave a spectrum's level uncertain by under 0.1 dB


class Page:
    def __init__(self, station: str | None) -> None:
        self.board = Board(station)
        self.chart = Chart(self.board.show_map)

    def add(self, results: Results, samples: int, fitter: Fitter) -> None:
        """The results come from so many `samples` of each channel."""
        records = results.records()
        sightings = [
            sighting(
                record, block, _spectrum(fitter, block) if record["status"] != "invalid" else None
            )
            for record, block in zip(records, results.blocks, strict=True)
        ]
        first = results.scanned or next(iter(results.blocks), None)
        rate = first.recorded.sample_rate if first else None
        self.chart.add(records, self.board.add(sightings, samples / rate if rate else None))

    def also_noting(self, show: Callable[..., None]) -> Callable[..., None]:
        """A `warnings.showwarning` that also puts what is said of a receiver on the page."""

        def show_and_note(message: Warning | str, *rest: Any, **named: Any) -> None:
            show(message, *rest, **named)
            if isinstance(message, ReceiverWarning):
                self.board.note(str(message))

        return show_and_note


def _spectrum(fitter: Fitter, block: Block) -> Spectrum:
    selection = fitter.selection
    if not (selection.recording.covariance or selection.is_wideband(block)):
        every = max(block.samples.shape[1] // _BACKDROP_SNAPSHOTS, 1)
        block = replace(block, samples=np.ascontiguousarray(block.samples[:, ::every]))
    return fitter.spectra(block)[-1].at
