"""The command line, the prompt and reports for people."""
