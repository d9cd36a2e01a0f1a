"""Whether two models, or a model and a black box, behave alike."""
