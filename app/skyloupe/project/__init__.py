"""The store on disk, and the projects, datasets and sequences that it holds."""
