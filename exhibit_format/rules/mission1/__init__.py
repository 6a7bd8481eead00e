"""The frozen rules `mission/1`: an agent's tree is graded by a mission's checks."""
