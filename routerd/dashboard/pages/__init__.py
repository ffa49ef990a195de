"""One module a page. `look` gathers what its template shows, in a thread; an action runs on the event loop."""
