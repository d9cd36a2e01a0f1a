"""Bisimulation: the fewest blocks of states such that a block's states have equal weights into every block."""
