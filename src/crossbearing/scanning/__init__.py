"""The signals in a wide band, found in time and frequency."""
