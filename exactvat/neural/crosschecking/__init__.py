"""How wrong a network is, against an exact reference."""
