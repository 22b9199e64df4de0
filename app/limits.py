"""The stated limits on input. Imports nothing, so that the command line can show them at once."""

MAX_UPLOAD_MB = 50
MAX_MEGAPIXELS = 120
MIN_SIDE = 32
DEFAULT_MAP_SIZE = 1024
MAX_MAP_SIZE = 4096
MAX_SEED = 2**32 - 1
MAX_GRID_REACH = 1000  # cells from the camera to the grid's edge
