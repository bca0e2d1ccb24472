"""How often the model is right: sampling, estimates, decay and concept drift. No I/O."""
