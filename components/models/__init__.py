"""Where weights come from: public checkpoints, second models and starting embeddings."""
