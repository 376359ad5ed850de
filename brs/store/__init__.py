"""Model folders: JSON, arrays and XGBoost's own format. Loading one never runs code from it."""
