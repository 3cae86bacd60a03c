"""Measuring an array and its receiver, from sources at known or at unknown directions."""
