"""An agent proposes a test for a claim, and the judge alone decides whether it shows anything."""
