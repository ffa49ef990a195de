"""An opt-in loopback relay that lets a route name another provider's model."""
