"""Is this image like the ones that the model was tested on?"""
