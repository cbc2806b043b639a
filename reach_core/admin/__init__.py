"""Changes to the installation as a whole: its config, and what it keeps."""
