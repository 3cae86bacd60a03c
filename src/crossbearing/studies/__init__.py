"""Simulation, Monte-Carlo studies and the paper's figures."""
