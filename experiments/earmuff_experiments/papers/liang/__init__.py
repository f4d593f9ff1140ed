"""Liang, Song and Thomaz 2020: what degrading frames does to speech and to sounds."""
