"""Readers and writers: files, pictures and web services."""
