"""The running sums of a study, and the file that lets it resume."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crossbearing.dtypes import Floats
from crossbearing.errors import InputError
from crossbearing.output_files import Kind, replacing
from crossbearing.studies.study import Study
from crossbearing.studies.trials import MEASURES

FORMAT = Kind.STUDY.value
VERSION = 1


class Tally(NamedTuple):
    """The sums of a study's first `batches` batches, which hold `trials` trials."""

    batches: int
    trials: int
    sums: tuple[Floats, ...]  # for each point, (methods, measures, 3)

    @classmethod
    def empty(cls, study: Study) -> "Tally":
        return cls(0, 0, (np.zeros((len(study.methods), len(MEASURES), 3)),) * len(study.points))

    def plus(self, place: int, trials: int, sums: Floats) -> "Tally":
        """A new tally with one more batch, so that an interrupt never finds one half added."""
        added = (*self.sums[:place], self.sums[place] + sums, *self.sums[place + 1 :])
        return Tally(self.batches + 1, self.trials + trials, added)


def save(path: Path, study: Study, tally: Tally) -> None:
    by_measure = np.moveaxis(np.array(tally.sums), 2, 0)
    stored = {
        "format": FORMAT,
        "version": VERSION,
        "study": study.definition,
        "batches": tally.batches,
        "trials": tally.trials,
        "sums": dict(zip(MEASURES, by_measure.tolist(), strict=True)),
    }
    with replacing(path, study.inputs) as draft:
        draft.write_text(json.dumps(stored), encoding="utf-8")


def load(path: Path, study: Study) -> Tally:
    """The work that `path` holds, which must be this study's."""
    mend = "write elsewhere, or give `restart=True` to replace it"
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        if (stored["format"], stored["version"]) != (FORMAT, VERSION):
            raise InputError(
                f"{path} has version {stored['version']} of {stored['format']}, and this release "
                f"reads version {VERSION} of {FORMAT}; {mend}"
            )
        for key, value in study.definition.items():
            if stored["study"][key] != value:
                raise InputError(f"{path} is from a different study ({key} differs); {mend}")
        sums = np.stack([np.array(stored["sums"][measure], float) for measure in MEASURES], 2)
        sums = sums.reshape(len(study.points), len(study.methods), len(MEASURES), 3)
        return Tally(int(stored["batches"]), int(stored["trials"]), tuple(sums))
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path} does not hold a study's results; {mend}") from None
