"""What the commands and the API hand to people: tables, and all that is held on one person."""
