"""Every input becomes checked float64 columns here, and nowhere else."""
