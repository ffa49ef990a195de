"""Headless work that routerd starts itself.

An attempt is one `claude -p` on one route, followed by the tests. A run climbs the ladder through attempts, and a
shadow run repeats a past turn one step down. Both happen in the command's own process, which has the user's
credentials; the daemon plans them and takes their records.
"""
