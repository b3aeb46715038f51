"""One module for each format that the service reads or writes."""
