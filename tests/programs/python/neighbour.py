"""A module of the program's own."""


def helper():
    return abs(-1)
