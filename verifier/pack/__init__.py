"""Turn a bug fix into an exhibit.

`proof.prove` takes a request through these steps, and `packing.pack` then signs and writes the draft:

1. `proof.read_request` reads the states.
2. `proposal.propose` picks candidate tests (`discovery`) and run settings.
3. `candidate_search` finds an environment (`environment_search`) in which some candidates flip (`candidate_runs`).
4. `steady_trial` runs the trial, and `minimize` may shrink its test.
5. `proof` makes the draft, and `advice` explains a verdict of UNCERTAIN.
"""
