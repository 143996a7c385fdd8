"""The values that recorded code made, and the steps that are made of them."""
