"""exactvat's own file formats."""
