"""`ld.bitmill`: stand in for the system's linker, and compile the bitcode among its inputs first."""
