"""Is this text like the ones that the model was trained on?"""
