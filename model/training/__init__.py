"""The training loop with its recipes, loss, schedule, checkpoints, job folder and back ends."""
