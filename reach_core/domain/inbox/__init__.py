"""What people's decisions do, and telling subscribers that one is needed."""
