"""What both the agent and the Python runner need."""
