"""The best advantage of an adaptive agent: the largest total variation between two laws, over all policies.

With z the difference of the two state vectors, D₀(z) = |1ᵀz|/2 and Dₜ(z) is the largest, over the actions, of the sum
of Dₜ₋₁ over z's images under the outputs. `tree` evaluates that. Where it is too large, `places` and `grid` bound it
from above, `beam` from below, and `search` shares the work among them.
"""
