"""What DQN, DDPG and the refinement share: a fast model of the task, small networks, and the training schedule."""
