"""Methods that propose recipes, and the one evaluator that scores them."""
