"""Why a row scores as it does: additive contributions, and the reasons worded from them."""
