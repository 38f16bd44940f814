"""One marine vehicle in Fossen's form, of which the REMUS, a user's own hull and the ROV are instances."""
