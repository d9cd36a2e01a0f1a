"""Saving and restoring everything that the code can change, in place.

A user's object is judged by `issubclass(type(x), …)`. `isinstance` asks for `__class__`, which sets a lazy proxy up.
"""
