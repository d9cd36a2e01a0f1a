"""What the code gets in place of randomness and of the clock."""
