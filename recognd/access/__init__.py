"""Who is asking: the API's tokens, the console's logins, and Unix users."""
