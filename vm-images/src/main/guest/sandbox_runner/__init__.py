"""The stateful Python interpreter. It runs as the user's own process, apart from the agent."""
