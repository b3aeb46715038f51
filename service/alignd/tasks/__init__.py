"""What a worker does with a request: one module for each job."""
