"""The target interface and the passes that every target shares."""
