"""Sizes past which input is refused at once."""

MAX_SENSORS = 4096
MAX_SOURCES = 64
MAX_THREADS = 4096
MAX_GRID_POINTS = 4_000_000
MAX_TABLE_ENTRIES = 2**25  # complex numbers in a measured response, or in the search's table of one
MAX_SENSORS_IN_CORRELATED_NOISE = 256  # past this it is not looked for, and must be given
MAX_COUNTED = 32  # sources found without being asked for
