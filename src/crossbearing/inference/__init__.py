"""From one block's covariance to its count, directions, error bars and status.

All of them follow from one model of an imperfect array in noise that need not be white, whose
equations are numbered from (M1) in docs/model.md. `block` is the way in for point sources, and
`path` for the other signal models.
"""
