# The node's parameters, and what the camera adds to Nav2's default parameters (Jazzy).
# To add it to your own, whatever your layers are called:
#     surface-layout-nav2 nav2_params.yaml parameters.yaml > merged.yaml
surface_layout:
  ros__parameters:
    url: http://127.0.0.1:8000
    base_frame: base_footprint  # the mount comes from TF; or leave this out and set height_m and pitch_deg
    range_max_m: 6.0
    clear_from_m: 0.3  # a little past the nearest visible ground; the node's log says what suits your camera

# The camera has a layer of its own, so that a lidar's rays do not clear what only the camera can see.
# - Its scans lie on the ground, at z = 0, which a source's default heights (0 to 0) all but exclude.
# - Without footprint clearing, a mark outlasts the robot's touching it.
# - inf_is_valid would clear ground that was not seen. The second scan ends each ray where its view does.
# - With no scan for expected_update_rate seconds, the costmap is no longer current.
# - raytrace_min_range must equal clear_from_m. surface-layout-nav2 sees to that.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [voxel_layer, camera_layer, inflation_layer]
      camera_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -0.5
        max_obstacle_height: 2.0
        footprint_clearing_enabled: false
        observation_sources: camera_marks camera_clears
        camera_marks:
          topic: /surface_layout/scan
          data_type: LaserScan
          marking: true
          clearing: false
          inf_is_valid: false
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          obstacle_max_range: 2.5
          expected_update_rate: 1.0
        camera_clears:
          topic: /surface_layout/clearing_scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: false
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          raytrace_min_range: 0.3
          raytrace_max_range: 3.0

global_costmap:
  global_costmap:
    ros__parameters:
      plugins: [static_layer, obstacle_layer, camera_layer, inflation_layer]
      camera_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -0.5
        max_obstacle_height: 2.0
        footprint_clearing_enabled: false
        observation_sources: camera_marks camera_clears
        camera_marks:
          topic: /surface_layout/scan
          data_type: LaserScan
          marking: true
          clearing: false
          inf_is_valid: false
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          obstacle_max_range: 2.5
          expected_update_rate: 1.0
        camera_clears:
          topic: /surface_layout/clearing_scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: false
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          raytrace_min_range: 0.3
          raytrace_max_range: 3.0

# The monitor stops the robot when a source falls silent, as a blind camera does.
collision_monitor:
  ros__parameters:
    observation_sources: [scan, camera_scan]
    camera_scan:
      type: scan
      topic: /surface_layout/scan
      source_timeout: 0.5
      enabled: true
