"""The local servers, and running a flow against them."""
