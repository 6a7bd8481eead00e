"""Collections in the forms that others publish: an archival bag, and a SWE-bench dataset with its images."""
