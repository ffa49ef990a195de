"""Which files a repository holds, and which have changed. The scanner is a child process."""
