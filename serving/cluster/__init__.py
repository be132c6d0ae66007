"""The dispatcher, and where its replicas run: this machine, Ray or Slurm."""
