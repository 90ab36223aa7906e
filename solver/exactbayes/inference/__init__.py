"""From a model and its evidence to the factors that the elimination works on."""
