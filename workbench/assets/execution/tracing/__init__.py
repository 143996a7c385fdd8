"""An asset as a step of a trace, whether of a preview or of a real run."""
