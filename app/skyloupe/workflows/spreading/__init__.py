"""A batch on this process, on local processes or on a Dask cluster."""
