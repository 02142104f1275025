"""PID 1 of a sandbox: serves the host's requests from one thread.

Start at main.py. link.py speaks the frames, operations.py names what the host may ask for, and
guest.py holds the state that outlasts a request and a connection.
"""
