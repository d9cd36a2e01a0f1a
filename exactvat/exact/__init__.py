"""Exact arithmetic on weighted graphs: fields, residues, elimination, lifting and partition refinement."""
