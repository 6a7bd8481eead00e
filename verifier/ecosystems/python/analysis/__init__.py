"""Read Python source without running it: for drift, mutation, minimizing and reports."""
