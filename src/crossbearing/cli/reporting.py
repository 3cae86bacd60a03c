"""The run of ``estimate``: blocks in, and results out as they come."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from crossbearing.arrays.compass import Attitude
from crossbearing.cli.console import progress, say
from crossbearing.cli.fitting import Fitter
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.selection import Selection
from crossbearing.errors import InputError
from crossbearing.estimation.status import MEANING
from crossbearing.output.annotations import Annotations
from crossbearing.output.destination import writing
from crossbearing.output.records import Results, tabulate
from crossbearing.output.text import Csv, Format, JsonLines, Table
from crossbearing.recordings.batches import batches
from crossbearing.recordings.recording import Block
from crossbearing.safely import Kind, check_outputs

_BY_SUFFIX = {".csv": "csv", ".json": "json", ".jsonl": "json", ".sigmf-meta": "sigmf"}
_CONVENTION = "azimuth runs counter-clockwise from +x (broadside for ula); std is a standard error"


def check_files(outputs: Outputs, inputs: Sequence[Path]) -> None:
    if outputs.plot:
        from crossbearing.plots.saving import check_suffix

        check_suffix(outputs.plot)
    written = [(outputs.output, Kind.ESTIMATES), (outputs.plot, Kind.PLOT)]
    check_outputs(written, inputs, outputs.force)


def report(
    blocks: Iterable[Block], fitter: Fitter, outputs: Outputs, truth_deg: Sequence[float] = ()
) -> None:
    source, form = fitter.selection.recording.source, _format(fitter.selection, outputs)
    picture = None
    if outputs.plot:
        from crossbearing.cli.picture import Picture

        picture = Picture(outputs.plot, fitter, truth_deg)
    said: set[str] = set()
    done, usable = 0, False
    try:
        with (
            progress("Estimating", source.length) as advance,
            writing(form, outputs.output, say) as write,
        ):
            for batch in batches(blocks, live=source.live):
                like = batch.blocks[0]
                fit = fitter(like, batch.samples)
                usable |= bool((fit.status != "invalid").any())
                if not usable and batch.last and not done:
                    fitter(like, batch.samples[0])  # alone, a bad block raises its own cause
                results = tabulate(batch.blocks, fit, done, _attitude(like, outputs.heading))
                write(results)
                for remark in _remarks(results, isinstance(form, Table)):
                    if remark not in said:
                        said.add(remark)
                        say(remark)
                if picture:
                    picture.add(like, fit, results)
                done += len(batch.blocks)
                advance(len(batch.blocks) * like.length)
            if not usable:
                raise InputError(f"no block is usable: in each, {MEANING['invalid']}")
    except (KeyboardInterrupt, BrokenPipeError):
        if picture and done and (source.live or not picture.path.exists()):
            picture.save()  # a live run has no other end
        raise
    if picture:
        picture.save()


def _format(selection: Selection, outputs: Outputs) -> Format:
    name = outputs.form or _BY_SUFFIX.get(outputs.output.suffix.lower() if outputs.output else "")
    source = selection.recording.source
    if name == "sigmf":
        if source.in_turn:
            raise InputError(
                "SigMF annotations describe one recording; give one file or variable at a time"
            )
        return Annotations(
            selection.recording, outputs.output, outputs.heading, selection.bandwidth_hz
        )
    if name == "json":
        return JsonLines()
    return Csv() if name == "csv" else Table(name_files=source.in_turn)


def _attitude(block: Block, heading_deg: float | None) -> Attitude | None:
    if heading_deg is None:
        return block.attitude
    return (block.attitude or Attitude(0))._replace(heading_deg=heading_deg)


def _remarks(results: Results, in_table: bool) -> Iterator[str]:
    if in_table:
        yield f"note: {_CONVENTION}"
    for status in sorted(set(results.of_block["status"]) - {"ok"}):
        yield f"warning: status {status}: {MEANING[status]}"
    if any(results.of_source["alias_azimuth_deg"]):
        yield (
            "note: other directions fit equally (mirror images or grating lobes) and are "
            "listed; --azimuth or --elevation LOW,HIGH rules them out"
        )
    if None in results.of_source["azimuth_std_deg"]:
        yield (
            "note: a standard error is missing where the data do not bound it, "
            "or a covariance came without --snapshots"
        )
