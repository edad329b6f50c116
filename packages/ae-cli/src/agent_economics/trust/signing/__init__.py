"""Signed reports and plans: an in-toto Statement in a DSSE envelope. `keys` loads the cryptography package."""
