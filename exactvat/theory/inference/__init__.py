"""What a history says about the hidden state."""
