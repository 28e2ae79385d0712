"""A log becomes `evidence`, then a `draft` of the settings, then with an order a `twin`."""
