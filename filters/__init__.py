"""Is this one record fit for the model?"""
