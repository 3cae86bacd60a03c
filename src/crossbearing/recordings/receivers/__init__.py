"""Receivers on the network, read as recordings that never end."""
