"""A fit's outputs: its figures, its page, the script that reproduces it, and their files."""
