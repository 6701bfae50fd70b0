"""How workers find their driver, and how both keep other users out."""
