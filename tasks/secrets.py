"""Passwords that are kept in Prefect."""

from prefect.blocks.system import Secret

from brs.errors import InputError


def prefect_secret(name: str) -> str:
    try:
        block = Secret.load(name)
    except ValueError:
        raise InputError(f"Prefect has no Secret block named {name!r}.") from None
    assert isinstance(block, Secret)
    return str(block.get())
