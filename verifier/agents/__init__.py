"""Hold coding agents to evidence: run one, grade a mission, or investigate a claim."""
