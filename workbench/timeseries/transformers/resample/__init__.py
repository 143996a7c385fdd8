"""Putting every column on one regular grid."""
