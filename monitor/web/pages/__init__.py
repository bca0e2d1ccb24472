"""The web pages: rendered on the server, with nothing from any other site."""
