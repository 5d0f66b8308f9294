"""The only importer of Ray: start-up, checks of nodes, and handing ready jobs to Tune."""
