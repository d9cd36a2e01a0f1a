"""Python programs and Gymnasium environments."""
