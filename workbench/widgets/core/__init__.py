"""What every view is built on: requests from the browser, and work in the background."""
