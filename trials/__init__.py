"""Long runs that look for faults, outside CI. `docs/reliability.md` describes them."""
