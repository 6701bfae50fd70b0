"""These modules hold the candidate regressors, called learners, and fit one of them to one output."""
