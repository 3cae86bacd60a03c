"""The options that reach the estimators."""

from dataclasses import dataclass
from typing import Annotated, Any

from typer import Option

from crossbearing.cli.options import (
    File,
    Real,
    Text,
    Whole,
    complex_list,
    number_or_pair,
    option,
)
from crossbearing.estimation.names import METHODS

_SECTOR = "Search only LOW,HIGH, or fix it at one number."
_CONSTELLATION = "Snapshots are symbols: bpsk, qpsk, 8psk, 16qam, or points such as 1,1j,-1."
_GAIN = "Symbols: the known gain, such as 0.6+0.8j, or one a source."
_ARRAY_ERROR = "The relative error of a sensor's response; 1° is 0.017. Default: learn it."

CalibrationFile = Annotated[File, option("FILE", "From `crossbearing calibrate`.")]


def _pair(metavar: str, help: str, name: str) -> Any:
    return option(metavar, help, name, parser=number_or_pair)


@dataclass(frozen=True)
class Settings:
    """The estimators' keyword arguments, under the same names."""

    sources: Annotated[Whole, option("N", "Default: count them.")] = None
    method: Annotated[
        Text, option("NAME", ", ".join(METHODS) + ". Default: the first.", parser=str.lower)
    ] = None
    azimuth_deg: Annotated[Any, _pair("DEG", _SECTOR, "--azimuth")] = None
    elevation_deg: Annotated[Any, _pair("DEG", "Like --azimuth.", "--elevation")] = None
    array_error: Annotated[Real, option("RMS", _ARRAY_ERROR)] = None
    noise_power: Annotated[
        Real, option("POWER", "At one sensor, in the samples' units squared.")
    ] = None
    noise_covariance: Annotated[File, option("FILE", "A matrix, if the noise is correlated.")] = (
        None
    )
    false_alarm: Annotated[
        Real, option("P", "The chance that noise is counted. Default: 0.004.")
    ] = None
    seed: Annotated[int, option("N", "The same seed gives the same result.")] = 0
    threads: Annotated[Whole, option("N", "Default: one a processor.")] = None
    device: Annotated[str, option("NAME", "cpu or cuda.")] = "cpu"
    band_hz: Annotated[Any, _pair("LOW,HIGH", "Sound: the band in Hz.", "--band")] = None
    frame: Annotated[Whole, option("N", "Sound: samples in a transform.")] = None
    spread: Annotated[Text, option("SHAPE", "Scattered sources: gaussian or uniform.")] = None
    constellation: Annotated[Text, option("NAME", _CONSTELLATION)] = None
    gain: Annotated[Any, option("LIST", _GAIN, parser=complex_list)] = None
    range: Annotated[
        Any,
        _pair("NEAR,FAR", "Near sources: estimate their range, in the array's unit.", "--range"),
    ] = None
    uncorrelated: Annotated[
        bool, Option("--uncorrelated", help="No echoes; allows more sources than sensors.")
    ] = False
    carrier_offset: Annotated[
        bool, Option("--carrier-offset", help="Symbols: also estimate a small carrier offset.")
    ] = False
    forward_backward: Annotated[
        bool, Option("--forward-backward", help="Baselines: forward-backward averaging.")
    ] = False
    subarray: Annotated[Whole, option("N", "Baselines: smooth over subarrays of N sensors.")] = None


@dataclass(frozen=True)
class Search:
    """The fields of `CrossEntropy`."""

    samples: Annotated[Whole, option("U", "ce-ml, ce-ppml: samples a round.")] = None
    quantile: Annotated[Real, option("RHO", "Their elite share.")] = None
    smoothing: Annotated[Real, option("ALPHA", "Their smoothing.")] = None
    tolerance: Annotated[Real, option("ETA", "ce-ml, ce-ppml, iqml: when to stop.")] = None
    max_iterations: Annotated[Whole, option("N", "Their iteration limit.")] = None
