"""The options that say how to read a recording, which `estimate` and `calibrate` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from crossbearing.cli.antennas import Coupling, Facing, Pattern, described_array
from crossbearing.cli.options import Real, Text, Unit, Whole, channel_list, hertz, option
from crossbearing.errors import InputError

if TYPE_CHECKING:
    from crossbearing.cli.selection import Selection

_FILES = (
    "SigMF, Heimdall frames, raw IQ, .npy, .npz, .mat, HDF5, CSV, WAV or FLAC; "
    "one file a channel; - for standard input; or, for estimate and scan, a receiver: "
    "heimdall://HOST:PORT, heimdall2://HOST:PORT or zmq://HOST:PORT."
)
_ARRAY = (
    "ula:10, ula:4:0.08m, uca:5:0.4, kraken:20cm, ura:4x4, POSITIONS.csv, Acoular XML, "
    "or a measured response as CSV, .npz, .mat or .sofa. "
    "A spec's lengths are wavelengths unless they have a unit. "
    "Default: the recording's own geometry."
)
_CHANNELS = "The file's channel, from 0, for each sensor: 1,2,3,4 or 1-4."
_VARIABLE = (
    "The array in a .mat, .npz or HDF5 file, or the recording in a .sigmf. "
    "For several, repeat the option or use a pattern such as 'frame_*'."
)
_IQ = "Real channels are I and Q in turn. Default: if --frequency and their number say so."
_DATATYPE = "Of raw IQ: cf32 (GNU Radio), cu8 (rtl_sdr), ci16, ci16_be..."
_INTERLEAVED = "Channels in a raw file. Default: the array's sensors."
_SNAPSHOT_AXIS = "Its snapshot axis. Default: the last of the others."


def _hertz(help: str) -> Any:
    return option("HZ", help, parser=hertz)


@dataclass(frozen=True)
class Reading:
    files: Annotated[list[Path], Argument(metavar="FILE", help=_FILES, readable=False)]
    array: Annotated[Text, option("SPEC", _ARRAY)] = None
    unit: Unit = None
    pattern: Pattern = None
    facing_deg: Facing = None
    coupling: Coupling = None
    frequency: Annotated[Real, _hertz("The centre, such as 433.92M. Default: the file's.")] = None
    sample_rate: Annotated[Real, _hertz("Samples a second. Default: the file's.")] = None
    speed: Annotated[Real, option("M_PER_S", "Default: 343 for sound, otherwise light's.")] = None
    channels: Annotated[Any, option("LIST", _CHANNELS, parser=channel_list)] = None
    offset: Annotated[Real, _hertz("Select the signal this far from the centre.")] = None
    bandwidth: Annotated[Real, _hertz("The width of the signal to select.")] = None
    variable: Annotated[list[str] | None, option("NAME", _VARIABLE)] = None
    sensor_axis: Annotated[Whole, option("N", "A stored array's sensor axis, from 0.")] = None
    snapshot_axis: Annotated[Whole, option("N", _SNAPSHOT_AXIS)] = None
    covariance: Annotated[bool, Option("--covariance", help="The file holds covariances.")] = False
    snapshots: Annotated[Whole, option("N", "How many snapshots a covariance averages.")] = None
    datatype: Annotated[Text, option("TYPE", _DATATYPE)] = None
    interleaved: Annotated[Whole, option("N", _INTERLEAVED)] = None
    iq: Annotated[bool | None, Option("--iq/--no-iq", help=_IQ)] = None

    def open(self, *, endless: bool = False, replay: bool = False) -> "Selection":
        """`endless` admits a receiver on the network, and `replay` reads a file at its own pace."""
        from crossbearing.cli.selection import Selection
        from crossbearing.recordings.opening import open_recording
        from crossbearing.recordings.receivers.address import parse_address
        from crossbearing.recordings.replay import replayed

        if not endless and any(parse_address(file) for file in self.files if not file.exists()):
            raise InputError("this command needs a recording that ends, and not a receiver")
        if self.unit and self.array is None:
            raise InputError("--unit is that of --array, which is not given; leave it out")
        if self.snapshots is not None and not self.covariance:
            raise InputError("--snapshots does not apply to samples; it goes with --covariance")
        recording = open_recording(
            self.files,
            described_array(self.array, self.unit, self.pattern, self.facing_deg, self.coupling),
            channels=self.channels,
            frequency=self.frequency,
            sample_rate=self.sample_rate,
            variable=self.variable,
            sensor_axis=self.sensor_axis,
            snapshot_axis=self.snapshot_axis,
            covariance=self.covariance,
            datatype=self.datatype,
            interleaved=self.interleaved,
            iq=self.iq,
        )
        recording = replayed(recording) if replay else recording
        inputs = (*recording.files, *map(Path, filter(None, [self.array, self.coupling])))
        return Selection(recording, inputs, self.offset, self.bandwidth, self.speed)
