"""The only importer of MLflow. It is a view of the results, written by the driver alone."""
