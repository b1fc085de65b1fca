"""AArch64 under the AAPCS64."""
