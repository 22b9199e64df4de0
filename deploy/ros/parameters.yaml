# The node's parameters, and a Nav2 costmap layer that uses its two scans. Merge these into your own file.
surface_layout:
  ros__parameters:
    url: http://127.0.0.1:8000
    base_frame: base_footprint  # the mount comes from TF; or leave this out and set height_m and pitch_deg
    range_max_m: 6.0
    clear_from_m: 1.0  # the nearest visible ground, or a little more; the node warns if it is too short

local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [camera_layer, inflation_layer]
      # A layer of its own, so that a lidar's rays do not clear what only the camera can see.
      camera_layer:
        plugin: nav2_costmap_2d::ObstacleLayer
        # The scans lie on the ground, at z = 0, which the default heights (0 to 0) all but exclude.
        min_obstacle_height: -0.5
        max_obstacle_height: 2.0
        footprint_clearing_enabled: false  # a mark must outlast the robot's touching it
        observation_sources: camera_marks camera_clears
        camera_marks:
          topic: /surface_layout/scan
          data_type: LaserScan
          marking: true
          clearing: false
          inf_is_valid: false  # true would turn each +Inf into a point at range_max
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          obstacle_max_range: 4.0
          expected_update_rate: 1.0  # in seconds; with no scan for this long the costmap is no longer current
        camera_clears:
          topic: /surface_layout/clearing_scan
          data_type: LaserScan
          marking: false
          clearing: true
          inf_is_valid: false  # every ray of this scan ends where its view does
          min_obstacle_height: -0.5
          max_obstacle_height: 2.0
          raytrace_min_range: 1.0  # must equal clear_from_m
          raytrace_max_range: 6.0
      inflation_layer:
        plugin: nav2_costmap_2d::InflationLayer
