"""How each family of languages turns what a file imports into other files."""
