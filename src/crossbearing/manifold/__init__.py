"""The array manifold: the coordinates of a source, and the sensors' response to it."""
