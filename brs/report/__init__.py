"""What a run tells its reader: a plain summary first, then its renderings."""
