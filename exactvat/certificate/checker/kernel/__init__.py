"""What every claim rests on: strict reading, models, theorems, and rational equivalence and bisimulation."""
