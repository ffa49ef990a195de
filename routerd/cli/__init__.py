"""The routerd and routerctl commands, one small file for each command group."""
