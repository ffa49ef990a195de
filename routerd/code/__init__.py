"""Facts about a repository: its graph, the files that a prompt is about, and their risk."""
