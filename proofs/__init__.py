"""The paper's claims, machine-checked. `python -m proofs` replays them."""
