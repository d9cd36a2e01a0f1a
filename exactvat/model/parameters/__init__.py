"""What a model assumes of its parameters, and the values that this admits."""
