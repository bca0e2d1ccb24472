"""Has the traffic moved away from the baseline? Statistics only: nothing here reads or writes."""
