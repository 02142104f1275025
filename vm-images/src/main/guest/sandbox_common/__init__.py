"""Code that the agent and the Python runner share."""
