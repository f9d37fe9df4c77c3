"""The console and the HTTP APIs: a separate process, and an ordinary user of the client."""
