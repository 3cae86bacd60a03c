"""Emitters' positions as a table, CSV, JSON lines, GeoJSON and KML."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from crossbearing.locating.bearings import Floats, numbered
from crossbearing.locating.files import Sightings
from crossbearing.locating.fix import Fix
from crossbearing.output.records import Record
from crossbearing.output.text import name_cell, one_line
from crossbearing.output_files import Kind

VERSION = 1
"""Of these formats. Fields may be added within a version, but none changes meaning."""
_MOST_ROUTE_POINTS, _MOST_MARKS = 2000, 50
_CSV = (
    *("emitter", "status", "latitude", "longitude", "x", "y"),
    *("major_m", "minor_m", "major_bearing_deg", "frequency_hz", "bearings", "considered"),
    *("stations", "version"),
)


class Route(NamedTuple):
    """Where a station was: one position, or several in order if it moved."""

    name: str
    positions: Floats


def routes(sightings: Sightings) -> Iterator[Route]:
    """An unnamed station is each of a few places, or one route through many."""
    station = numbered(sightings.station)
    for rows in np.split(np.argsort(station, kind="stable"), np.bincount(station).cumsum()[:-1]):
        name, positions = one_line(str(sightings.station[rows[0]])), sightings.positions[rows]
        places = positions[np.sort(np.unique(numbered(*positions.T), return_index=True)[1])]
        if not name and len(places) <= _MOST_MARKS:
            yield from (Route(name, place[None]) for place in places)
        else:
            yield Route(name, places[:: -(-len(places) // _MOST_ROUTE_POINTS)])


def fix_records(fixes: Sequence[Fix], sightings: Sightings) -> list[Record]:
    """None stands for what is unknown."""

    def known(value: float) -> float | None:
        return value if math.isfinite(value) else None

    axes = ("latitude", "longitude") if sightings.geographic else ("x", "y")
    return [
        {"format": Kind.FIXES.value, "version": VERSION, "emitter": number, "status": fix.status}
        | dict(zip(axes, map(known, fix.position.tolist()), strict=True))
        | dict(zip(_CSV[6:9], map(known, fix.ellipse), strict=True))
        | {
            "covariance": fix.covariance.tolist() if len(fix.used) else None,
            "frequency_hz": fix.frequency_hz,
            "bearings": len(fix.used),
            "considered": fix.considered,
            "stations": [name for name in np.unique(sightings.station[fix.used]).tolist() if name],
        }
        for number, fix in enumerate(fixes)
    ]


def _table(fixes: Sequence[Fix], sightings: Sightings) -> str:
    place = (
        {"latitude": "z.6f", "longitude": "z.6f"}
        if sightings.geographic
        else dict.fromkeys("xy", "z.2f")
    )
    shown = {
        "emitter": "d",
        **place,
        "major_m": ".4g",
        "minor_m": ".4g",
        "major_bearing_deg": ".0f",
    }
    shown |= {"frequency_hz": ",.0f"} if any(fix.frequency_hz for fix in fixes) else {}
    shown |= {"bearings": ",d", "considered": ",d", "status": "s"}
    rows = [list(shown)] + [
        [
            "-" if record[name] is None else format(record[name], form)
            for name, form in shown.items()
        ]
        for record in fix_records(fixes, sightings)
    ]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "".join("  ".join([*map(str.rjust, row[:-1], widths), row[-1]]) + "\n" for row in rows)


def _csv(fixes: Sequence[Fix], sightings: Sightings) -> str:
    rows = [list(_CSV)]
    for record in fix_records(fixes, sightings):
        record["stations"] = name_cell(" ".join(map(one_line, record["stations"])))
        rows.append(["" if record.get(name) is None else str(record[name]) for name in _CSV])
    return "".join(",".join(row) + "\n" for row in rows)


def _json(fixes: Sequence[Fix], sightings: Sightings) -> str:
    return "".join(json.dumps(record) + "\n" for record in fix_records(fixes, sightings))


def _coordinates(positions: Floats) -> list[list[float]]:
    """Longitude first. A line that crosses 180° runs on past it, so that it is not torn."""
    return (
        np.column_stack([np.unwrap(positions[:, 1], period=360), positions[:, 0]]).round(8).tolist()
    )


def _geojson(fixes: Sequence[Fix], sightings: Sightings) -> str:
    def feature(properties: Record, kind: str, coordinates: Any) -> Record:
        geometry = {"type": kind, "coordinates": coordinates} if coordinates else None
        return {"type": "Feature", "geometry": geometry, "properties": properties}

    features = []
    for fix, record in zip(fixes, fix_records(fixes, sightings), strict=True):
        point = _coordinates(fix.position[None])[0] if len(fix.used) else None
        features.append(feature({"kind": "emitter"} | record, "Point", point))
        if point:
            properties = {"kind": "ellipse", "emitter": record["emitter"], "status": fix.status}
            features.append(feature(properties, "Polygon", [_coordinates(fix.outline())]))
    for name, positions in routes(sightings):
        line = _coordinates(positions)
        shape = ("LineString", line) if len(line) > 1 else ("Point", line[0])
        features.append(feature({"kind": "station", "name": name}, *shape))
    head = {"type": "FeatureCollection", "format": Kind.FIXES.value, "version": VERSION}
    return json.dumps(head | {"features": features}) + "\n"


def _kml(fixes: Sequence[Fix], sightings: Sightings) -> str:
    """Users' text goes only into names. A description would be read as HTML."""

    def add(parent: Element, path: str, text: object = None) -> Element:
        for tag in path.split("/"):
            parent = SubElement(parent, tag)
        parent.text = None if text is None else str(text)
        return parent

    def mark(name: str, shape: str, positions: Floats | None, about: Record | None = None) -> None:
        placemark = add(document, "Placemark")
        add(placemark, "name", name)
        if shape.startswith("Polygon"):
            style = add(placemark, "Style")
            add(style, "LineStyle/color", "ff2020e0")
            add(style, "PolyStyle/color", "402020e0")
        if about:
            data = add(placemark, "ExtendedData")
            for field in _CSV:
                if field != "stations" and about.get(field) is not None:
                    add(SubElement(data, "Data", name=field), "value", about[field])
        if positions is not None:
            points = (f"{east:.8f},{north:.8f}" for east, north in _coordinates(positions))
            add(placemark, f"{shape}/coordinates", " ".join(points))

    root = Element("kml", xmlns="http://www.opengis.net/kml/2.2")
    document = add(root, "Document")
    add(document, "name", Kind.FIXES.value)
    for fix, record in zip(fixes, fix_records(fixes, sightings), strict=True):
        name = title(record["emitter"], fix)
        mark(name, "Point", fix.position[None] if len(fix.used) else None, record)
        if len(fix.used):
            mark(f"{name}: 95% ellipse", "Polygon/outerBoundaryIs/LinearRing", fix.outline())
    for name, positions in routes(sightings):
        mark(name or "Station", "LineString" if len(positions) > 1 else "Point", positions)
    indent(root)
    return (
        f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, encoding="us-ascii").decode()}\n'
    )


def title(number: int, fix: Fix) -> str:
    heard = fix.frequency_hz or 0.0
    tuned = f", {heard / 1e6:.3f} MHz" if abs(heard) > 1e6 else f", {heard:,.0f} Hz" * bool(heard)
    return f"Emitter {number}{tuned}" + f" ({fix.status})" * (fix.status != "ok")


WRITERS: dict[str, Callable[[Sequence[Fix], Sightings], str]] = {
    "table": _table,
    "csv": _csv,
    "json": _json,
    "geojson": _geojson,
    "kml": _kml,
}
