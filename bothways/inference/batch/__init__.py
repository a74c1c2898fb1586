"""Many fits of one model at once, with bounds, walls and several optima."""
