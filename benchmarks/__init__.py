"""Times alignd_ops and its peers in the same run. `make bench` runs it."""
