"""Work on many photos at once, on this machine or on a Dask cluster."""
