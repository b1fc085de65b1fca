"""What is legal on AArch64, and the expansions of vector operations and intrinsics into its instructions."""
