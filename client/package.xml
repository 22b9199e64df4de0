<?xml version="1.0"?>
<package format="3">
  <name>surface_layout_client</name>
  <version>0.5.1</version>
  <description>A camera's frames as laser scans and occupancy grids, through the Surface Layout service.</description>
  <!-- The format requires an address and a licence, and the project has neither. -->
  <maintainer email="nobody@example.invalid">Surface Layout</maintainer>
  <license>Unspecified</license>

  <exec_depend>diagnostic_msgs</exec_depend>
  <exec_depend>geometry_msgs</exec_depend>
  <exec_depend>launch_xml</exec_depend>
  <exec_depend>nav_msgs</exec_depend>
  <exec_depend>python3-numpy</exec_depend>
  <exec_depend>python3-pil</exec_depend>
  <exec_depend>python3-yaml</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_msgs</exec_depend>
  <exec_depend>tf2_ros_py</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
