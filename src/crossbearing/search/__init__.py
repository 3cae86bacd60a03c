"""The cross-entropy loop, relocation and the local finish. Knows no signal model."""
