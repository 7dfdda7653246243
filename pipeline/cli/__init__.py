"""The command lines: arguments in, text out."""
