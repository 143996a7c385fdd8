"""Functions, scripts, notebook files and cells, each as a trace."""
