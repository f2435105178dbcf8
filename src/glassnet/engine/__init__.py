"""The compiled engine. It knows arrays only.

Start with `layers` (forward and backward), `activations`, `losses` and `updates`: they are the textbook
equations. `steps` strings them into training steps. `machine` holds everything that depends on the CPU.
"""
