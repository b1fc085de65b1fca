"""Reports for people: `inspect` and `explain`."""
