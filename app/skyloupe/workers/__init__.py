"""Work in child processes, and batches on local processes or a Dask cluster."""
