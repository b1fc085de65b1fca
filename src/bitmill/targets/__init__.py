"""The machines that bitmill compiles for: selection, ABI, frames and encoding."""
