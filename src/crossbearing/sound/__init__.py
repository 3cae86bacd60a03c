"""From sampled sound to the data of a wideband likelihood. Knows nothing of the search."""
