"""What every question shares: the models that it is asked of, its verdict, and the layout of its report."""
