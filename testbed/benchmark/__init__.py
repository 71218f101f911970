"""Measures teardowns on the test bed: time over the floor, calls, refused calls and peak memory."""
