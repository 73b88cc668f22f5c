"""How far reported usage corrects the estimates. A scale is reported tokens for each thousand estimated."""

UNIT_SCALE = 1000
LEAST_SCALE = 500
MOST_SCALE = 5000
GRAIN = 10  # so that the thresholds do not move with every reply


def rescaled(scale: int, measured: int) -> int:
    """Usage under half the estimate is not believed: some servers leave out cached tokens, or report a constant."""
    if measured < LEAST_SCALE:
        return scale
    return min(measured + (-measured) % GRAIN, MOST_SCALE)
