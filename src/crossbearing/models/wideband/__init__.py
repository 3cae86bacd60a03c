"""Directions of sound, or of any real signal whose band is too wide to have one wavelength."""
