"""The methods' names, apart from their code so that the command line lists them at once."""

METHODS = (
    "robust",
    "sml",
    "dml",
    "ce-ml",
    "ce-ppml",
    "iqml",
    "music",
    "root-music",
    "esprit",
    "bartlett",
    "capon",
)
