"""From files to a frame: each file's part and shape, their time axis, and the reading."""
