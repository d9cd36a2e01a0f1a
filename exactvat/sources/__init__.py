"""Model sources: a folder for each foreign format, and loading and saving for all of them."""
