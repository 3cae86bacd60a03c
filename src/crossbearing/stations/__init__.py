"""Where a station is and which way it faces: constants, or a log."""
