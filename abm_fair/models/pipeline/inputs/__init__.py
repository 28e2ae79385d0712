"""What is fixed before a run, and so blind to the policy: the city, its dates and its demand."""
