"""Reading a release, putting one together, and matching one."""
