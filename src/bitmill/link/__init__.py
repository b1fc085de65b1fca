"""Link one image against the system's shared libraries, for the system's dynamic loader."""
