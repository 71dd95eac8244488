"""Running models, in this process or in a worker."""
