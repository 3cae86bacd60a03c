"""IQML and the subspace and beamforming baselines."""
