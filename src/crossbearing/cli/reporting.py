"""The run of ``estimate``: blocks in, and results out as they come."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from crossbearing.arrays.compass import Attitude
from crossbearing.cli.console import progress, say
from crossbearing.cli.fitting import Fitter
from crossbearing.errors import InputError
from crossbearing.estimation.status import MEANING
from crossbearing.output.annotations import Annotations
from crossbearing.output.destination import writing
from crossbearing.output.records import Results, results
from crossbearing.output.safely import check_target
from crossbearing.output.text import Csv, Format, JsonLines, Table
from crossbearing.recordings.batches import batches
from crossbearing.recordings.recording import Block, Recording

if TYPE_CHECKING:
    from crossbearing.estimation.result import Estimate

_BY_SUFFIX = {".csv": "csv", ".json": "json", ".jsonl": "json", ".sigmf-meta": "sigmf"}
_CONVENTION = "azimuth runs counter-clockwise from +x (broadside for ula); std is a standard error"


@dataclass(frozen=True)
class Outputs:
    form: str | None = None
    file: Path | None = None
    plot: Path | None = None
    heading_deg: float | None = None
    bandwidth_hz: float | None = None
    also_read: tuple[Path, ...] = ()
    truth_deg: Sequence[float] = ()


def report(recording: Recording, blocks: Iterable[Block], fitter: Fitter, outputs: Outputs) -> None:
    _check(outputs, (*recording.files, *outputs.also_read))
    form = _format(recording, outputs)
    picture = _Picture(fitter, outputs)
    said: set[str] = set()
    done, usable = 0, False
    try:
        with (
            progress("Estimating", recording.source.length) as advance,
            writing(form, outputs.file, say) as write,
        ):
            for batch in batches(blocks, live=recording.source.live):
                like = batch.blocks[0]
                fit = fitter(like, batch.samples)
                usable |= bool((fit.status != "invalid").any())
                if not usable and batch.last and not done:
                    fitter(like, batch.samples[0])  # alone, a bad block raises its own cause
                found = results(batch.blocks, fit, done, _attitude(like, outputs.heading_deg))
                write(found)
                for remark in _remarks(found, isinstance(form, Table)):
                    if remark not in said:
                        said.add(remark)
                        say(remark)
                picture.add(like, fit, found)
                done += len(batch.blocks)
                advance(len(batch.blocks) * like.length)
            if not usable:
                raise InputError(f"no block is usable: in each, {MEANING['invalid']}")
    except (KeyboardInterrupt, BrokenPipeError):
        if outputs.plot and (recording.source.live or not outputs.plot.exists()):
            picture.draw()  # a live run has no other end
        raise
    picture.draw()


def _check(outputs: Outputs, inputs: Sequence[Path]) -> None:
    if outputs.heading_deg is not None and not math.isfinite(outputs.heading_deg):
        raise InputError("--heading must be a number of degrees")
    if outputs.file:
        check_target(outputs.file, inputs)
    if outputs.plot:
        from crossbearing.plots.saving import check_suffix

        check_target(outputs.plot, inputs)
        check_suffix(outputs.plot)
        if outputs.file and outputs.file.resolve() == outputs.plot.resolve():
            raise InputError("--plot and --output name the same file; give each its own")


def _format(recording: Recording, outputs: Outputs) -> Format:
    name = outputs.form or _BY_SUFFIX.get(outputs.file.suffix.lower() if outputs.file else "")
    source = recording.source
    if name == "sigmf":
        if source.in_turn:
            raise InputError("SigMF annotations describe one recording; give one at a time")
        return Annotations(source.sigmf, source.channels, outputs.bandwidth_hz)
    if name == "json":
        return JsonLines()
    return Csv() if name == "csv" else Table(name_files=source.in_turn)


def _attitude(block: Block, heading_deg: float | None) -> Attitude | None:
    if heading_deg is None:
        return block.attitude
    return (block.attitude or Attitude(0))._replace(heading_deg=heading_deg)


def _remarks(found: Results, in_table: bool) -> Iterator[str]:
    if in_table:
        yield f"note: {_CONVENTION}"
    for record in found.records:
        if record["status"] != "ok":
            yield f"warning: status {record['status']}: {MEANING[record['status']]}"
        for source in record["sources"]:
            if source["alias_azimuth_deg"]:
                yield (
                    "note: other directions fit equally (mirror images or grating lobes) and are "
                    "listed; --azimuth or --elevation LOW,HIGH rules them out"
                )
            if source["azimuth_std_deg"] is None:
                yield (
                    "note: a standard error is missing where the data do not bound it, "
                    "or a covariance came without --snapshots"
                )


class _Picture:
    """A spectrum if the run turns out to have one block, and a track if it has more."""

    def __init__(self, fitter: Fitter, outputs: Outputs) -> None:
        self._fitter, self._outputs = fitter, outputs
        self._first: tuple[Block, Estimate, Results] | None = None
        self._blocks = 0
        if outputs.plot:
            from crossbearing.plots.track import Track

            self._track = Track()

    def add(self, block: Block, fit: "Estimate", found: Results) -> None:
        if self._outputs.plot:
            self._blocks += len(found.records)
            self._first = (block, fit, found) if self._blocks == 1 else None
            self._track.add(found)

    def draw(self) -> None:
        if not (self._outputs.plot and self._blocks):
            return
        from crossbearing.plots.saving import save
        from crossbearing.plots.spectrum import View, plot_block

        if self._first and (searched := self._first[1].symmetry):
            block, _, found = self._first
            view = View(searched.azimuth_deg, searched.elevation_deg, searched.normal)
            spectra = self._fitter.spectra(block)
            figure = plot_block(found.records[0], spectra, view, self._outputs.truth_deg)
        else:
            figure = self._track.plot()
        save(figure, self._outputs.plot)
        say(f"wrote {self._outputs.plot}")
