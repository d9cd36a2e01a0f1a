"""Linear algebra on a graph's words: searched modulo a prime, and confirmed over the exact field."""
