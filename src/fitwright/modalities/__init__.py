"""All that differs between tables, sequences, forecasts and images."""
