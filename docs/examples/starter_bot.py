import random


def policy(position):
    """Return one of position.legal_moves, or a value for each of them."""
    for move in position.legal_moves:
        if position.play(move).result == position.to_move:
            return move
    return random.choice(position.legal_moves)
