"""A bundle in the forms that users' own stacks take: an FMU, a ROS 2 package, and C from poses to observations."""
