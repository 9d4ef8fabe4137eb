"""The run folder, in versioned formats. Reports and publishing read nothing else."""
