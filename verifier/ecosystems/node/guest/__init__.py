"""What runs in the sandbox: a driver in Python, and for each runner a probe that runs inside Node.js."""
