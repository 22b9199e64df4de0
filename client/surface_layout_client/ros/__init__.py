"""A ROS 2 node. It needs rclpy and the client, not the numeric stack."""
