"""The rules by which sides are derived and records are judged. Get them from `registry.rules_for`."""
