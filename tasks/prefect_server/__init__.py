"""Find, start and stop the Prefect server that records a workspace's runs."""
