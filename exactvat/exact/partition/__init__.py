"""The coarsest partition of a graph's states that its moves respect."""
