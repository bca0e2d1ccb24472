"""`truth audit`: is a ground truth representative, consistent, big enough and free of leaks?"""
