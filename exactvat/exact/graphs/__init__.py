"""Weighted automata without names, the graphs derived from them, and the vectors that words lead to."""
