"""What is legal on x86-64, and the expansions of vector operations and intrinsics into its instructions."""
