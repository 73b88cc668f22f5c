"""A proxy that keeps one coding-agent conversation inside a bounded window."""
