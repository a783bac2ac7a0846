"""The prompt: a session that needs no terminal, a table of commands, and a front end."""
