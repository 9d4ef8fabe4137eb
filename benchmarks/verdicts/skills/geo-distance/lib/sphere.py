import math

EARTH_RADIUS = 6371


def kilometres(start, end):
    north_1, east_1, north_2, east_2 = map(math.radians, (*start, *end))
    along = math.sin(north_1) * math.sin(north_2)
    across = math.cos(north_1) * math.cos(north_2) * math.cos(east_2 - east_1)
    return round(EARTH_RADIUS * math.acos(along + across))
