"""One model fitted to many groups or windows of rows at once."""
