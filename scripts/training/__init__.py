"""How the assessor is trained. `scripts/train.py` is the command."""
