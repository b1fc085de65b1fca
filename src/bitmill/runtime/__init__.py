"""Run and load compiled modules through the system's dynamic loader."""
