"""Automata in DOT, as AALpy and LearnLib write them."""
