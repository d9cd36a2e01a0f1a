"""Exact numbers: the field of weights, their text, the rounding rule, and residues modulo a prime."""
