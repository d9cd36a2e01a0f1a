"""The puck: a continuous world whose best predictor is known exactly."""
