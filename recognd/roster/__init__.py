"""Reading a list of people with their photos, and having the gallery match it."""
