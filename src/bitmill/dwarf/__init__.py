"""Write DWARF 4 and 5, from a module's metadata and the descriptions of its compiled functions."""
