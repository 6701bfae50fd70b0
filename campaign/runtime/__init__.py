"""Being the one driver of a campaign folder, and telling how far it has come."""
