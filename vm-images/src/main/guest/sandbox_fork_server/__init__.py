"""Starts bubblewrap sandboxes by forking a Python that has imported the agent and the runner.

The server runs on the host with the rights to mount, in a copy of the base image. It never reads a
request and never runs a tenant's code. Each connection gets three processes:

- the supervisor stays outside the sandbox, and ends it when the connection closes;
- the agent is PID 1 of the sandbox, and keeps the connection as its channel;
- the runner is the first Python interpreter, which the agent forks.
"""
