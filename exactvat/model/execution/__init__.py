"""Running unmodified Python code once for each way in which its draws can fall, from any state that it has been in.

`machine` is the way in. `draws/` answers the code's randomness, `memory/` saves and restores its state, `paths` and
`loops` add up the runs, and `watch` refuses whatever would escape those.
"""
