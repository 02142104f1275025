"""PID 1 of a sandbox: serves the host's requests from one thread.

Start at main.py. link.py handles the frames, operations.py lists the host's requests, and guest.py
holds the state that outlasts a request and a connection.
"""
