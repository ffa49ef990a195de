"""From a file's text to its outline. Each parser is a child process."""
