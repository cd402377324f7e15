"""The web app and command line. It imports `engine`, never the reverse."""
