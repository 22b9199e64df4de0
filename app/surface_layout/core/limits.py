"""The stated limits, and the defaults that several layers need. This imports nothing."""

MAX_UPLOAD_MB = 50
MAX_MEGAPIXELS = 120
MAX_CUTOUT_MEGAPIXELS = 65  # a cut-out holds the photo at its full size
MIN_SIDE = 32
DEFAULT_MAP_SIZE = 1024
MAX_MAP_SIZE = 4096
MAX_SEED = 2**32 - 1
MAX_GRID_REACH = 1000  # cells from the camera to the grid's edge
DEFAULT_MODEL = "default"
FREE_LEVEL = 0.75  # by default, ground is free from this confidence up
