"""The run of ``estimate`` or ``scan``: blocks in, and results out as they come."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from crossbearing.cli.console import progress, say
from crossbearing.cli.fitting import Fitter
from crossbearing.cli.outputs import Outputs
from crossbearing.cli.selection import Selection
from crossbearing.errors import InputError
from crossbearing.estimation.status import MEANING
from crossbearing.output.annotations import Annotations
from crossbearing.output.destination import writing
from crossbearing.output.records import Findings, Results, joined, tabulate
from crossbearing.output.text import Csv, Format, JsonLines, Table
from crossbearing.output_files import Kind, check_outputs
from crossbearing.recordings.batches import batches
from crossbearing.recordings.recording import Block
from crossbearing.stations.station import Station

if TYPE_CHECKING:
    from crossbearing.cli.page import Page

_BY_SUFFIX = {".csv": "csv", ".json": "json", ".jsonl": "json", ".sigmf-meta": "sigmf"}
_CONVENTION = "azimuth runs counter-clockwise from +x (broadside for ula); std is a standard error"


def check_files(outputs: Outputs, inputs: Sequence[Path]) -> None:
    if outputs.plot:
        from crossbearing.plots.saving import check_suffix

        check_suffix(outputs.plot)
    written = [(outputs.output, Kind.ESTIMATES), (outputs.plot, Kind.PLOT)]
    check_outputs(written, inputs, outputs.force)


class Drawing(Protocol):
    """What ``--plot`` gathers during a run, and saves at its end."""

    path: Path

    def add(self, results: Results) -> None: ...

    def save(self) -> None: ...


class Step(NamedTuple):
    """What a command found in the next part of a recording."""

    findings: Sequence[Findings]
    samples: int
    """How many of each channel's samples that part has."""
    fitter: Fitter
    """Knows what the findings' blocks hold."""
    scanned: Block | None = None


def report_estimates(
    blocks: Iterable[Block],
    fitter: Fitter,
    outputs: Outputs,
    station: Station | None = None,
    page: "Page | None" = None,
    truth_deg: Sequence[float] = (),
) -> None:
    picture = None
    if outputs.plot:
        from crossbearing.cli.picture import Picture

        picture = Picture(outputs.plot, fitter, truth_deg)
    report(
        _estimated(blocks, fitter), fitter.selection, outputs, station or Station(), picture, page
    )


def _estimated(blocks: Iterable[Block], fitter: Fitter) -> Iterator[Step]:
    usable = False
    for number, batch in enumerate(batches(blocks, live=fitter.selection.recording.source.live)):
        like = batch.blocks[0]
        fit = fitter(like, batch.samples)
        usable |= bool((fit.status != "invalid").any())
        if not usable and batch.last and not number:
            fitter(like, batch.samples[0])  # alone, a bad block raises its own cause
        yield Step([Findings(batch.blocks, fit)], len(batch.blocks) * like.length, fitter)
    if not usable:
        raise InputError(f"no block is usable: in each, {MEANING['invalid']}")


def report(
    steps: Iterable[Step],
    selection: Selection,
    outputs: Outputs,
    station: Station,
    picture: Drawing | None,
    page: "Page | None" = None,
) -> int:
    """Add the station and any tracks to each step's findings, write them, and count the records."""
    source, form = selection.recording.source, _format(selection, outputs, station)
    tracks = None
    if outputs.track:
        from crossbearing.output.tracks import TrackFields

        tracks = TrackFields()
    said: set[str] = set()
    done = 0
    try:
        with (
            progress("Estimating", source.length) as advance,
            writing(form, outputs.output, say) as write,
        ):
            for step in steps:
                results = _tabulated(step, done, station)
                if tracks:
                    results = tracks.added_to(results)
                if page:
                    page.add(results, step.samples, step.fitter)
                write(results)
                for remark in _remarks(results, isinstance(form, Table)):
                    if remark not in said:
                        said.add(remark)
                        say(remark)
                if picture:
                    picture.add(results)
                done += len(results.blocks)
                advance(step.samples)
            station.check_covered()
    except (KeyboardInterrupt, BrokenPipeError):
        if picture and done and (source.live or not picture.path.exists()):
            picture.save()  # a live run has no other end
        raise
    finally:
        source.close()
    if picture:
        picture.save()
    return done


def _tabulated(step: Step, first: int, station: Station) -> Results:
    scanned = step.scanned and station.place([step.scanned])[0]
    parts = []
    for findings in step.findings:
        parts.append(tabulate(findings._replace(blocks=station.place(findings.blocks)), first))
        first += len(findings.blocks)
    results = joined(parts, scanned)
    constants = {name: [value] * len(results.blocks) for name, value in station.fields().items()}
    return results.adding(constants, {})


def _format(selection: Selection, outputs: Outputs, station: Station) -> Format:
    name = outputs.form or _BY_SUFFIX.get(outputs.output.suffix.lower() if outputs.output else "")
    source = selection.recording.source
    if name == "sigmf":
        if source.in_turn:
            raise InputError(
                "SigMF annotations describe one recording; give one file or variable at a time"
            )
        return Annotations(selection.recording, outputs.output, station, selection.bandwidth_hz)
    if name == "json":
        return JsonLines()
    return Csv() if name == "csv" else Table(name_files=source.in_turn)


def _remarks(results: Results, in_table: bool) -> Iterator[str]:
    if in_table and results.blocks:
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
