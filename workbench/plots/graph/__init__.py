"""The graph of a pipeline's steps: what is drawn, where it goes, and the words on it."""
