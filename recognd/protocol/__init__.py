"""What both ends of the sockets agree on: events, requests, replies and errors."""
