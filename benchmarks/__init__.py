"""refprobe against its peers. Run `make bench`."""
