"""`calibrate`: measures how often the judge is right on labelled transcripts."""
