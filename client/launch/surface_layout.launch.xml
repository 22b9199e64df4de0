<launch>
  <arg name="params_file" description="The node's parameters, such as deploy/ros/parameters.yaml" />
  <arg name="image" default="/camera/image_raw" description="The camera's topic, without /compressed" />
  <arg name="camera_info" default="/camera/camera_info" />
  <arg name="use_sim_time" default="false" />

  <node pkg="surface_layout_client" exec="surface-layout-ros" name="surface_layout" output="screen" respawn="true" respawn_delay="2">
    <param from="$(var params_file)" />
    <param name="use_sim_time" value="$(var use_sim_time)" />
    <remap from="image" to="$(var image)" />
    <remap from="image/compressed" to="$(var image)/compressed" />
    <remap from="camera_info" to="$(var camera_info)" />
  </node>
</launch>
