"""A folder for each way of estimating a model. Nothing below this layer knows of them."""
