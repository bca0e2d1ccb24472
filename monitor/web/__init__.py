"""The HTTP routes and the web pages."""
