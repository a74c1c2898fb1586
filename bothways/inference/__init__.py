"""MLE, MAP and posterior draws of any PyMC model, from the model alone."""
