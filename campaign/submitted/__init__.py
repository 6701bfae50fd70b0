"""What `osseo submit` keeps, so that a job runs the campaign as it was submitted."""
