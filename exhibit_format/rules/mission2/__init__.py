"""The rules `mission/2`: an agent's tree is graded by a mission's checks, as strictly as a fix is judged."""
