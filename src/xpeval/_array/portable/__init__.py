"""The reference form of each primitive, in plain array API code. `dispatch` lists the tuned ones."""
