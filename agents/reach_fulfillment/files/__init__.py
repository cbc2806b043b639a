"""Read a shop's files as people really save them. Nothing here touches a database."""
