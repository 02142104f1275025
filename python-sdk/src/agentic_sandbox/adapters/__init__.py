"""Sandboxes for agent frameworks. Each module needs the extra of its own name, and Python 3.11."""
