"""What the models of a prosthesis on implants share."""
