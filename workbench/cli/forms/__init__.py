"""What `workbench run` does with each form of pipeline."""
