"""Declaring a record pipeline and its model."""
