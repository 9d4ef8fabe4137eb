def arc(time):
    """Rises from 0 to 1 and falls back, as the time goes from 0 to 1."""
    return 4 * time * (1 - time)
