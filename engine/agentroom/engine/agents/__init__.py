"""The kinds of agent. Nothing above this package knows a vendor.

A kind is the module of its name, with one function, `run`, of the type `interface.Run`.
"""
