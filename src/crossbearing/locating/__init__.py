"""From lines of bearing to the positions of emitters."""
