"""The run folder and its versioned file formats. Reports and publishing read nothing else."""
