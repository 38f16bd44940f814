"""What the learners `ddpg`, `dqn` and `apg` share."""
