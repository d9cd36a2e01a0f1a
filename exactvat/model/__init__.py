"""World models, immutable and valid once built, and their own file format."""
