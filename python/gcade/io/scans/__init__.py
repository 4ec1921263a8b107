"""One module for each scan format. Each gives a `Grid`: the voxels and their positions just as the file has them."""
