"""Microphones that deliver only their own noise, or are wired with their polarity reversed.

Two microphones under a fifth of a wavelength apart hear nearly the same, wherever sound comes
from. So at low frequencies the real part of their coherence is well above zero.
"""

import functools

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from crossbearing.dtypes import Floats, Singles
from crossbearing.sound.plan import Plan
from crossbearing.sound.transform import Sound, window

_FRAMES, _BINS_A_BAND = 16, 4
_NEAR = 0.75  # the coherence of diffuse sound at a fifth of a wavelength
_TELLING = 0.5  # the coherence that the best pair must reach before another is blamed
_LEAKAGE = 3e-4  # of all the power: a fainter band may hold the phases of a higher one
_UNRELATED = 0.3  # of the best pair's coherence


def check_wiring(sound: Sound, plan: Plan) -> Sound:
    """`sound` without its deaf microphones, and with the reversed ones turned round."""
    weights = _near_pairs(plan, tuple(sound.live.tolist()))
    if not weights.any() or sound.samples.shape[1] < _FRAMES * plan.frame // 2:
        return sound
    coherence = _coherence(sound, plan, len(weights))
    best = (abs(coherence) * (weights > 0)).max((1, 2), keepdims=True)
    expected, seen = (weights * best).sum(0), (weights * coherence).sum(0)
    judged = expected > _TELLING
    related = judged & (abs(seen) > _UNRELATED * expected)
    heard = related.any(1)
    deaf = ~heard & judged[:, heard].any(1)

    agreement, signs = seen * related, np.ones(len(seen), np.float32)
    while (support := signs * (agreement @ signs)).min() < -_TELLING:
        signs[support.argmin()] *= -1
    return sound._replace(live=sound.live[~deaf], signs=signs[~deaf])


@functools.lru_cache(maxsize=8)
def _near_pairs(plan: Plan, live: tuple[int, ...]) -> Floats:
    """``(bands, sensors, sensors)``: weights for a mean over the bands in which a pair is near."""
    tops = np.arange(plan.bins.start + _BINS_A_BAND - 1, plan.bins.stop, _BINS_A_BAND)
    near = (plan.diffuse(live, plan.spacing * tops) > _NEAR) & ~np.eye(len(live), dtype=bool)
    near = near[near.any((1, 2))]
    return near / np.maximum(near.sum(0), 1)


def _coherence(sound: Sound, plan: Plan, bands: int) -> Singles:
    """Its real part in the lowest `bands`, from frames spread over the block."""
    hop = (sound.samples.shape[1] - plan.frame) // (_FRAMES - 1)
    frames = sliding_window_view(sound.samples, plan.frame, 1)[sound.live, ::hop]
    centred = (frames - sound.offsets[sound.live, None]) / sound.swing
    bins = scipy.fft.rfft(centred.astype(np.float32) * window(plan.frame))[..., plan.bins.start :]
    parts = bins.view(np.float32)
    floor = _LEAKAGE * np.vecdot(parts, parts).sum(1) + 1e-30
    parts = parts[..., : 2 * bands * _BINS_A_BAND].reshape(*parts.shape[:2], bands, -1)
    parts = parts.transpose(2, 0, 1, 3).reshape(bands, len(frames), -1)
    parts = parts / np.sqrt(np.vecdot(parts, parts) + floor)[..., None]
    return parts @ parts.mT
